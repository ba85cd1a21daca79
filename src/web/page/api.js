// Requests to mvec web. Each carries the token, which the browser keeps for this address alone.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function token() {
  return localStorage.getItem('token');
}

export function setToken(value) {
  if (value) localStorage.setItem('token', value);
  else localStorage.removeItem('token');
}

async function send(path, options) {
  const headers = {Authorization: `Bearer ${encodeURIComponent(token())}`};
  const response = await fetch(`api/${path}`, {...options, headers}).catch(() => {
    throw new Refusal(0, 'mvec web does not answer');
  });
  if (response.status === 401) dispatchEvent(new Event('logged-out'));
  if (response.ok) return response;
  const body = await response.json().catch(() => ({error: `the server answers with the status ${response.status}`}));
  throw new Refusal(response.status, body.error);
}

export function fetchFile(path, parameters, signal) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== null);
  return send(`${path}?${new URLSearchParams(given)}`, {signal});
}

export async function get(path, parameters = {}) {
  return (await fetchFile(path, parameters)).json();
}

export async function post(path, body) {
  return (await send(path, {method: 'POST', body: JSON.stringify(body)})).json();
}
