declare module 'docker-modem/lib/http.js' {
  const client: { maxRedirects: number };
  export default client;
}
