// An OAuth server on loopback. identity_provider.py drives it: one JSON line in, one JSON line out.
import { createPublicKey, randomUUID, verify } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import Provider, { errors } from "oidc-provider";
import { createMemoryAdapter } from "oidc-provider/lib/adapters/memory_adapter.js";

console.info = console.log = console.error; // Standard output is for replies only.

const EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token";
const JWT = "urn:ietf:params:oauth:token-type:jwt";
const SCOPE = "citewell";
const HOUR = 3600;

// Only a native client may redirect to any loopback port.
const signsIn = { application_type: "native", grant_types: ["authorization_code", "refresh_token"] };
const clients = [
  { ...signsIn, client_id: "citewell-cli", token_endpoint_auth_method: "none", redirect_uris: ["http://127.0.0.1/callback"] },
  { ...signsIn, client_id: "citewell-chat", client_secret: "chat-secret", redirect_uris: ["http://127.0.0.1/auth/callback"] },
  { client_id: "gateway", client_secret: "gateway-secret", grant_types: [EXCHANGE], response_types: [], redirect_uris: [] },
];

const users = new Map();
const documents = new Map();
const refused = new Set();
const issued = [];
const adapter = createMemoryAdapter();
const cookieKey = randomUUID();
let lifetime = HOUR;
let keys, provider, handle;

const resourceServer = (audience) => ({ audience, scope: SCOPE, accessTokenFormat: "jwt", jwt: { sign: { alg: "RS256", kid: keys[0].kid } } });
const decoded = (part) => JSON.parse(Buffer.from(part, "base64url"));

function verified(token) {
  try {
    const [header, payload, signature] = token.split(".");
    const key = createPublicKey({ key: keys.find(({ kid }) => kid === decoded(header).kid), format: "jwk" });
    const claims = decoded(payload);
    const signed = verify("RSA-SHA256", Buffer.from(`${header}.${payload}`), key, Buffer.from(signature, "base64url"));
    return signed && claims.iss === issuer && claims.exp > Date.now() / 1000 ? claims : undefined;
  } catch {
    return undefined;
  }
}

async function exchange(ctx) {
  const { client, params } = ctx.oidc;
  const subject = verified(params.subject_token);
  if (![ACCESS_TOKEN, JWT].includes(params.subject_token_type) || !users.has(subject?.sub)) {
    throw new errors.InvalidRequest("the subject token is not valid");
  }
  const audience = params.resource ?? params.audience;
  if (!audience) throw new errors.InvalidRequest("name a resource or an audience");
  if (refused.has(params.resource) || refused.has(params.audience)) throw new errors.InvalidTarget("this audience is refused");

  const token = new provider.AccessToken({ accountId: subject.sub, client, scope: subject.scope });
  token.resourceServer = new provider.ResourceServer(audience, resourceServer(audience));
  ctx.body = {
    access_token: await token.save(),
    issued_token_type: ACCESS_TOKEN,
    token_type: "Bearer",
    expires_in: token.expiration,
    scope: token.scope,
  };
}

function record({ body, oidc }) {
  const [, payload] = body.access_token.split("."); // Without a resource the token is opaque.
  const audience = payload ? decoded(payload).aud : null;
  issued.push({ token: body.access_token, audience, grant_type: oidc.params.grant_type, client: oidc.client.clientId });
}

// Keys are fixed when a provider is made. Grants outlive it, in the shared adapter.
function useKeys(jwks) {
  keys = jwks;
  provider = new Provider(issuer, {
    adapter,
    clients,
    jwks: { keys },
    cookies: { keys: [cookieKey] },
    responseTypes: ["code"],
    scopes: ["openid", "offline_access", SCOPE],
    claims: { openid: ["sub", "org", "groups"], email: ["email", "email_verified"] },
    conformIdTokenClaims: false,
    pkce: { required: () => true },
    rotateRefreshToken: true,
    ttl: { AccessToken: () => lifetime, Grant: HOUR, IdToken: HOUR, Interaction: HOUR, RefreshToken: HOUR, Session: HOUR },
    findAccount: (ctx, sub) => users.has(sub) ? { accountId: sub, claims: () => users.get(sub) } : undefined,
    extraTokenClaims: ({ oidc }, token) => ({
      ...users.get(token.accountId),
      ...(oidc.params.grant_type === EXCHANGE && { act: { sub: oidc.client.clientId } }),
    }),
    fetch: async (url) => documents.has(`${url}`) ? Response.json(documents.get(`${url}`)) : new Response(null, { status: 404 }),
    renderError: (ctx, error) => { ctx.body = error; }, // The library's page loads a remote font.
    features: {
      clientIdMetadataDocument: { enabled: true, ack: "draft-03" },
      devInteractions: { enabled: false },
      rpInitiatedLogout: { enabled: false },
      revocation: { enabled: true, allowedPolicy: (ctx, client, token) => token.clientId === client.clientId },
      resourceIndicators: { useGrantedResource: () => true, getResourceServerInfo: (ctx, resource) => resourceServer(resource) },
    },
  });
  provider.registerGrantType(EXCHANGE, exchange, ["subject_token", "subject_token_type", "resource", "audience"]);
  provider.on("grant.success", record);
  provider.on("server_error", (ctx, error) => console.error(error));
  handle = provider.callback();
}

function signInPage(response, status, notice) {
  response.writeHead(status, { "content-type": "text/html; charset=utf-8" });
  response.end(`<!doctype html><html lang="en"><title>Sign in</title><link rel="icon" href="data:,"><p>${notice}</p>
<form method="post"><label for="email">Email</label> <input id="email" name="email" autofocus> <button>Sign in</button></form></html>`);
}

async function interact(request, response) {
  const { prompt, params, session, grantId } = await provider.interactionDetails(request, response);
  if (prompt.name === "login") {
    if (request.method !== "POST") return signInPage(response, 200, "");
    const email = new URLSearchParams(await text(request)).get("email");
    const user = [...users.values()].find((candidate) => candidate.email === email);
    if (!user) return signInPage(response, 401, "No user has that address.");
    return provider.interactionFinished(request, response, { login: { accountId: user.sub } });
  }
  const grant = grantId ? await provider.Grant.find(grantId) : new provider.Grant({ accountId: session.accountId, clientId: params.client_id });
  const { missingOIDCScope, missingResourceScopes = {} } = prompt.details;
  if (missingOIDCScope) grant.addOIDCScope(missingOIDCScope.join(" "));
  for (const [resource, scopes] of Object.entries(missingResourceScopes)) grant.addResourceScope(resource, scopes.join(" "));
  return provider.interactionFinished(request, response, { consent: { grantId: await grant.save() } });
}

const server = createServer((request, response) => {
  if (!request.url.startsWith("/interaction/")) return handle(request, response);
  return interact(request, response).catch((error) => response.writeHead(400).end(error.error_description ?? error.message));
});
await once(server.listen(0, "127.0.0.1"), "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

const commands = {
  issuer: () => issuer,
  issued: () => issued,
  useKeys,
  addUser: (user) => void users.set(user.sub, user),
  publish: (document) => void documents.set(document.url, document.content),
  refuse: (audience) => void refused.add(audience),
  setLifetime: (seconds) => void (lifetime = seconds),
};
for await (const line of createInterface({ input: process.stdin })) {
  const [name, argument] = JSON.parse(line);
  process.stdout.write(`${JSON.stringify(commands[name](argument) ?? null)}\n`);
}
process.exit(); // Input also ends when the tests are killed, so no server is left behind.
