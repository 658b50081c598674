import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import test from "node:test";
import { createCli, startMockServer } from "./service.mjs";

test("https requires a trusted certificate and tunnels through a proxy", async (t) => {
  const proxy = await startMockServer(t);
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(createCli(t, proxy).home, name));
  const opensslCommand = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  const flags = ["-addext", "basicConstraints=CA:FALSE", "-keyout", key, "-out", cert];
  if (spawnSync("openssl", [...opensslCommand.split(" "), ...flags]).status !== 0) return t.skip("requires openssl");
  const site = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) =>
    response.end("secure"),
  );
  await once(site.listen(0, "127.0.0.1"), "listening");
  t.after(() => site.close().closeAllConnections());
  const { port } = site.address();
  const tunnels = [];
  proxy.server.on("connect", ({ url }, client) => {
    tunnels.push(url);
    const server = connect(port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    for (const socket of [client, server]) socket.on("error", () => {});
    client.pipe(server).pipe(client);
  });
  const web = { allowedRanges: ["127.0.0.1"] };
  const fetchWithEnv = (env) => createCli(t, proxy, { web, env })("fetch", `https://127.0.0.1:${port}/`);

  assert.match((await fetchWithEnv({ NO_PROXY: "*" })).stderr, /certificate/);
  assert.match((await fetchWithEnv({ NO_PROXY: "*", SSL_CERT_FILE: cert })).stdout, /secure$/);
  assert.deepEqual(tunnels, []);
  assert.match((await fetchWithEnv({ NODE_EXTRA_CA_CERTS: cert })).stdout, /secure$/);
  assert.deepEqual(tunnels, [`127.0.0.1:${port}`]);
});
