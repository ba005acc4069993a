// Calls the coordinator. The token is kept for this tab alone.

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem("token") !== null;

/** @param {string} token */
export const signIn = (token) => sessionStorage.setItem("token", encodeURIComponent(token.trim()));

export const signOut = () => sessionStorage.removeItem("token");

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function call(path, options) {
  const headers = { authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const response = await fetch(`/api/${path}`, { ...options, headers });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response;
}

/**
 * @template T
 * @param {string} path
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
export const get = async (path, signal) => (await call(path, { signal })).json();

/**
 * @param {string} path
 * @param {object} body
 * @returns {Promise<RunSummary>}
 */
export const post = async (path, body) => (await call(path, { method: "POST", body: JSON.stringify(body) })).json();

/**
 * @param {string} path
 * @param {string} name
 */
export async function download(path, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await call(path, {})).blob());
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

/**
 * Does `step` again and again until the visit ends. While the coordinator is away, `step` fails and `onAway` is told.
 * @param {AbortSignal} signal
 * @param {number} pauseMillis
 * @param {() => Promise<void>} step
 * @param {() => void} onAway
 */
export async function poll(signal, pauseMillis, step, onAway) {
  while (!signal.aborted) {
    let pause = document.hidden ? 3000 : pauseMillis;
    try {
      await step();
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Refusal && error.status < 500) throw error;
      pause = 2000;
      onAway();
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}
