package peer;

import java.time.Instant;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.http.HttpStatus;
import org.springframework.security.oauth2.jose.jws.SignatureAlgorithm;
import org.springframework.security.oauth2.jwt.Jwt;
import org.springframework.security.oauth2.jwt.JwtAudienceValidator;
import org.springframework.security.oauth2.jwt.JwtException;
import org.springframework.security.oauth2.jwt.JwtIssuerValidator;
import org.springframework.security.oauth2.jwt.JwtTypeValidator;
import org.springframework.security.oauth2.jwt.JwtValidators;
import org.springframework.security.oauth2.jwt.NimbusJwtDecoder;
import org.springframework.web.server.ResponseStatusException;

/** Checks a caller's token. Attestary remembers those that it has verified, so this does too. */
final class Tokens {
    private final Map<String, Jwt> verified = new ConcurrentHashMap<>();
    private final NimbusJwtDecoder decoder = NimbusJwtDecoder.withJwkSetUri(System.getenv("PEER_KEYS"))
            .jwsAlgorithm(SignatureAlgorithm.ES256)
            .build();

    Tokens() {
        decoder.setJwtValidator(JwtValidators.createDefaultWithValidators(
                new JwtTypeValidator("at+jwt"),
                new JwtIssuerValidator(System.getenv("PEER_ISSUER")),
                new JwtAudienceValidator(System.getenv("PEER_AUDIENCE"))));
    }

    String subjectOf(String authorization) {
        String bearer = authorization.substring(authorization.indexOf(' ') + 1);
        try {
            Jwt token = verified.computeIfAbsent(bearer, decoder::decode);
            if (Instant.now().isBefore(token.getExpiresAt())) {
                return token.getSubject();
            }
        } catch (JwtException invalid) {
            throw new ResponseStatusException(HttpStatus.UNAUTHORIZED, null, invalid);
        }
        throw new ResponseStatusException(HttpStatus.UNAUTHORIZED);
    }
}
