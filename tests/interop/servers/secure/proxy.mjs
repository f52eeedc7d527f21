// A proxy that opens tunnels to ports on loopback, for the user `ann` with the password `p@ss`.
import { readFileSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { connect } from "node:net";

const [folder, scheme] = process.argv.slice(2);
const [cert, key] = ["api.pem", "api.key"].map((name) => readFileSync(`${folder}/${name}`));
const server = scheme === "https" ? https.createServer({ cert, key }) : http.createServer();

server.on("connect", (request, client) => {
  client.on("error", () => {});
  if (request.headers["proxy-authorization"] !== `Basic ${btoa("ann:p@ss")}`) {
    return client.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
  }
  console.log(`request: CONNECT ${request.url}`);
  const api = connect(Number(request.url.split(":")[1]), "127.0.0.1", () => {
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(api).pipe(client);
  });
  api.on("error", () => client.destroy());
});
server.listen(0, "127.0.0.1", () => console.log(`${scheme}://127.0.0.1:${server.address().port}`));
