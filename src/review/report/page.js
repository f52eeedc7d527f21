const form = document.getElementById("filters");
const { words, status: wanted, risk, flag, shown } = form.elements;
const rows = [...document.querySelectorAll("#rows tbody tr")].map((row) => [row, row.textContent.toLowerCase()]);

function filter() {
  const terms = words.value.toLowerCase().split(/\s+/);
  let count = 0;
  for (const [row, text] of rows) {
    row.hidden = !(
      terms.every((term) => text.includes(term)) &&
      ["", row.dataset.status].includes(wanted.value) &&
      ["", row.dataset.risk].includes(risk.value) &&
      ["", ...row.dataset.flags.split(" ")].includes(flag.value)
    );
    count += !row.hidden;
  }
  shown.value = `${count} of ${rows.length}`;
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
window.addEventListener("pageshow", filter);
for (const part of document.querySelectorAll("#overview button")) {
  part.addEventListener("click", () => {
    form.reset();
    [wanted.value, risk.value] = [part.dataset.status, part.dataset.risk];
    filter();
    form.scrollIntoView();
  });
}
