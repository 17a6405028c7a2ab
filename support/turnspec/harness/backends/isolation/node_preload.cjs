// Node.js loads this first, through NODE_OPTIONS. Its `fetch` and `https` ignore proxy variables, so every
// socket that is meant for another machine is led through the suite's proxy. A TLS socket cannot send
// CONNECT before its handshake, so it is joined to the tunnel by way of a port that takes one connection.
"use strict";
const net = require("node:net");

const connect = net.Socket.prototype.connect;
const LOOPBACK = /^(localhost|127(\.\d+){3}|::1?|0\.0\.0\.0)$/i;
const proxyPort = Number(process.env.TURNSPEC_PROXY_PORT);

function optionsOf([first, second]) {
  if (typeof first === "object") return first ?? {};
  return Number(first) >= 0 ? { port: first, host: typeof second === "string" ? second : "" } : {};
}

function openTunnel({ host, port }, opened, failed) {
  const address = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  const tunnel = net.connect({ host: "127.0.0.1", port: proxyPort, noDelay: true });
  const closed = () => failed("turnspec's proxy hung up");
  let received = Buffer.alloc(0);
  tunnel.on("error", () => {}).on("close", closed);
  tunnel.on("data", function readHead(data) {
    received = Buffer.concat([received, data]);
    const end = received.indexOf("\r\n\r\n");
    if (end < 0) return;
    tunnel.pause().off("data", readHead).off("close", closed).unshift(received.subarray(end + 4));
    const status = received.toString("latin1", 0, received.indexOf("\r\n"));
    if (status.split(" ")[1] === "200") opened();
    else failed(status);
  });
  tunnel.write(`CONNECT ${address} HTTP/1.1\r\nHost: ${address}\r\n\r\n`);
  return tunnel;
}

net.Socket.prototype.connect = function (...given) {
  const parts = Array.isArray(given[0]) ? given[0] : given; // as net.connect() passes them
  const options = optionsOf(parts);
  if (!proxyPort || options.path || !options.host || LOOPBACK.test(options.host)) return connect.apply(this, given);

  if (this.destroyed) this._undestroy(); // a socket may be connected again
  const door = net.createServer({ noDelay: true }, (inner) => {
    door.close();
    tunnel.unref().pipe(inner.unref()).pipe(tunnel); // only the program's own socket keeps it running
    tunnel.on("error", () => inner.destroy());
    inner.on("error", () => tunnel.destroy());
  });
  const enter = () => {
    if (this.destroyed) return door.close();
    connect.call(this, { ...options, host: "127.0.0.1", port: door.address().port, family: 4 });
  };
  const refuse = (reason) => this.destroy(Object.assign(new Error(reason), { code: "ECONNREFUSED" }));
  const tunnel = openTunnel(options, () => door.listen({ host: "127.0.0.1", port: 0, exclusive: true }, enter), refuse);
  const giveUp = () => {
    tunnel.destroy();
    door.close();
  };
  this.once("close", giveUp).once("connect", () => this.off("close", giveUp));
  if (typeof parts.at(-1) === "function") this.once("connect", parts.at(-1));
  this.connecting = true;
  return this;
};
