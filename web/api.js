// The server's side of this is described in src/ui/dashboard.h.

/** Moves the token out of the address bar. Not into a cookie, which every other port of this host would get. */
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  localStorage.setItem("token", token);
  history.replaceState(null, "", "#");
}

/** Null if there is no such job. */
export async function get(what, query) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
  const reply = await fetch(`api/${what}?${new URLSearchParams(query)}`, { headers }).catch(() => {
    throw new Error("`mlt ui` does not answer. Start it again, and open the address that it prints.");
  });
  if (reply.status === 404) return null;
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

/** For a reply that leaves out what the page has already. */
export async function update(what, id, known) {
  const reply = await get(what, { id, since: known?.version ?? -1 });
  return reply && { [what]: known?.[what], ...reply };
}
