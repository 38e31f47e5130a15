// The oidc-provider package, set up as Attestary's documentation asks of an issuer. It takes any name as a login.
import { generateKeyPairSync, randomBytes } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const { port, audience, client, redirectUri } = JSON.parse(process.argv[2]);
const scopes = ["read", "submit", "decide", "admin", "audit", "override"].map((name) => `attestation.${name}`);
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
const page = (body) => `<!doctype html><html lang="en"><title>Provider</title>${body}`;

const configuration = {
  clients: [{ client_id: client.id, client_secret: client.secret, redirect_uris: [redirectUri] }],
  jwks: { keys: [key] },
  cookies: { keys: [randomBytes(32).toString("hex")] },
  acrValues: ["password", "mfa"],
  pkce: { required: () => true },
  ttl: { AccessToken: 600, IdToken: 600, Grant: 3600, Interaction: 600, Session: 3600 },
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  renderError: (ctx, out) => { ctx.body = JSON.stringify(out); },
  features: {
    devInteractions: { enabled: false },
    resourceIndicators: {
      getResourceServerInfo: (_, resource) => ({
        scope: scopes.join(" "),
        audience: resource.startsWith(audience) ? audience : resource,
        accessTokenFormat: "jwt",
        jwt: { sign: { alg: resource.endsWith("/ps256") ? "PS256" : "RS256" } },
      }),
    },
    rpInitiatedLogout: {
      logoutSource: (ctx, form) => {
        ctx.body = page(`${form}<button form="op.logoutForm" name="logout" value="yes">Sign out</button>`);
      },
      postLogoutSuccessSource: (ctx) => { ctx.body = page("<h1>Signed out of the provider</h1>"); },
    },
  },
};

async function interact(provider, request, response) {
  const { prompt, params, session } = await provider.interactionDetails(request, response);
  if (prompt.name === "consent") {
    const grant = new provider.Grant({ accountId: session.accountId, clientId: params.client_id });
    grant.addOIDCScope("openid");
    // Someone whose name says so is granted nothing but reading.
    const granted = session.accountId.startsWith("reader") ? scopes.slice(0, 1) : scopes;
    grant.addResourceScope(params.resource, granted);
    grant.rejectResourceScope(params.resource, scopes.slice(granted.length));
    return provider.interactionFinished(request, response, { consent: { grantId: await grant.save() } });
  }
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    return response.end(page(`<form method="post"><label>Name <input name="name"></label>
      <label><input type="checkbox" name="mfa"> Second factor</label><button>Log in</button></form>`));
  }
  const form = new URLSearchParams(await text(request));
  const login = { accountId: form.get("name"), acr: form.has("mfa") ? "mfa" : "password" };
  return provider.interactionFinished(request, response, login.accountId ? { login } : { error: "access_denied" });
}

// Two issuers with one key, so that a token can be wrong in its issuer alone.
const providers = new Map(
  ["localhost", "127.0.0.1"].map((name) => [`${name}:${port}`, new Provider(`http://${name}:${port}`, configuration)]),
);
createServer((request, response) => {
  const provider = providers.get(request.headers.host);
  if (!request.url.startsWith("/interaction/")) return provider.callback()(request, response);
  interact(provider, request, response).catch((error) => response.writeHead(400).end(String(error)));
}).listen(port, "127.0.0.1", () => console.log("listening"));

// It ends with the tests, however they end.
process.stdin.on("end", () => process.exit()).resume();
