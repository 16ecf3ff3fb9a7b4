// Usage: port-bridge PATH PORT. Run in a test host, it offers that host's loopback port as a socket file.
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';

const [path, port] = process.argv.slice(2);
createServer({ allowHalfOpen: true }, (socket) => {
  const far = connect({ host: '127.0.0.1', port: Number(port), noDelay: true, allowHalfOpen: true });
  pipeline(socket, far, socket, () => {});
}).listen(path, () => console.log('ready'));
