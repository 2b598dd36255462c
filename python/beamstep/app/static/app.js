// Passes clicks and the sliders to Shiny. It computes nothing.
"use strict";

function send(element) {
  const value = element.dataset.value ?? element.value;
  const event = { name: element.dataset.name ?? "", value };
  Shiny.setInputValue(element.dataset.send, event, { priority: "event" });
}

function slide(slider) {
  slider.parentElement.querySelector("output").value = slider.value;
  Shiny.setInputValue(slider.id, Number(slider.value));
}

const sliders = () => document.querySelectorAll(".slider input");

document.addEventListener("click", ({ target }) => {
  const element = target.closest("[data-send]:not(select)");
  if (element) send(element);
  if (element?.matches(".map tr")) {
    element.parentElement.querySelector("[aria-current]")?.removeAttribute("aria-current");
    element.setAttribute("aria-current", "true");
  }
});

// Only the user causes this event: Shiny's own updates cause "change" alone.
document.addEventListener("input", ({ target }) => {
  if (target.matches(".slider input")) slide(target);
  if (target.matches("select[data-send]")) send(target);
  if (target.id === "response") {
    Shiny.setInputValue("chose_response", { value: target.value }, { priority: "event" });
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.name !== "method") return;
  for (const slider of sliders()) {
    slider.value = slider.dataset[target.value];
    slide(slider);
  }
});

$(document).on("shiny:sessioninitialized", () => sliders().forEach(slide));
