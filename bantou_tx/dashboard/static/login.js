// Trades the token, or the code in a link, for a cookie.

const form = document.querySelector("form");

async function signIn(credentials) {
  try {
    const response = await fetch("/login", { method: "POST", body: JSON.stringify(credentials) });
    const answer = await response.json();
    // A redirect keeps the fragment, so a link to a view still leads there.
    if (answer.signedIn) location.replace(`/${location.hash}`);
    form.querySelector(".error").textContent = answer.error ?? "";
  } catch {
    form.querySelector(".error").textContent = "The daemon does not answer.";
  }
}

function followLink() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) history.replaceState(null, "", "/login");
  // Coming from another site, a browser holds its cookie back until this second request.
  signIn(code ? { code } : {});
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  signIn({ token: form.elements.token.value });
});
addEventListener("hashchange", followLink);
followLink();
