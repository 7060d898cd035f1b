// What holds for the whole page, and the functions that Gradio's components and listeners call.

// Gradio would show only "Error" for these.
function watchTheServer() {
  const banner = make("p", "server-trouble");
  banner.setAttribute("role", "alert");
  const say = (text) => {
    banner.textContent = text;
    document.body.append(banner);
  };
  const fetchPlainly = window.fetch;
  window.fetch = async (resource, options) => {
    if (!/queue\/join|component_server|\/upload(\?|$)/.test(String(resource.url ?? resource))) return fetchPlainly(resource, options);
    const response = await fetchPlainly(resource, options).catch((error) => {
      say("The server can't be reached. Your result is still here: try again once the server is running.");
      throw error;
    });
    if (response.status === 401) say("Your login has expired. Reload the page and log in again: the address keeps your result.");
    else if (response.status === 507) say(await response.clone().text());
    // The page asks for progress by itself, and that answer must not clear what the visitor's own request met.
    else if (!String(options?.body).includes('"fn_name":"progress"')) banner.remove();
    return response;
  };
}

// On a small screen a result, or its message, may lie far from the button that asks for it.
function reveal(id) {
  const panel = document.getElementById(id);
  const { top } = panel.getBoundingClientRect();
  if (top < 0 || top > (innerWidth < 760 ? 0.1 : 0.55) * innerHeight) panel.scrollIntoView({ block: "start" });
}

watchTheServer();
// Gradio would turn a number beyond a slider's ends into the nearest end, without a word. The server refuses it instead.
addEventListener("blur", (event) => event.target.matches?.("[data-testid=number-input]") && event.stopPropagation(), true);
window.softmask = {
  ...{ mountPlayer, mountReport, mountTakeaway, mountStage, mountClaims, mountRounds, mountWalkthrough },
  ...{ reveal, follow, heldRounds, chooseRanks, forgetRounds },
};
