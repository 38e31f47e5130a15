"""Signing in with OpenID Connect: the authorization code flow with PKCE, and step-up."""
