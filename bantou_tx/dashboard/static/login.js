// Trades the token, or the code in a link, for a cookie.

const form = document.querySelector("form");

/** Gives what is wrong, if anything is. */
async function signIn(credentials) {
  try {
    const response = await fetch("/login", { method: "POST", body: JSON.stringify(credentials) });
    const answer = await response.json();
    // A redirect keeps the fragment, so a link to a view still leads there.
    if (answer.signedIn) location.replace(`/${location.hash}`);
    return answer.error ?? "";
  } catch {
    return "The daemon does not answer.";
  }
}

const showError = (text) => (form.querySelector(".error").textContent = text);

function followLink() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) history.replaceState(null, "", "/login");
  // Coming from another site, a browser holds its cookie back until this second request.
  // Its answer may come after that of a token, whose error must stay.
  signIn(code ? { code } : {}).then((error) => error && showError(error));
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  signIn({ token: form.elements.token.value }).then(showError);
});
addEventListener("hashchange", followLink);
followLink();
