// What the highlight box finds: a register, an id, a line, or else any part of an instruction.

const REGISTER = /(?<![\w%.])(v|a|acc|s|ttmp)(?:(\d+)|\[(\d+)(?::(\d+))?\])(?!\w)|([vas])gpr(\d+)|(%\d+)/g;

// Each register or range in a text, as its file and its first and last numbers.
function registersIn(text) {
  return [...text.matchAll(REGISTER)].map(([, file, one, first, last, mirFile, mirNumber, virtual]) => {
    const from = Number(one ?? first ?? mirNumber ?? 0);
    return { file: virtual ?? mirFile ?? file.replace("acc", "a"), from, to: Number(last ?? from) };
  });
}

function matcherOf(typed) {
  const query = typed.trim().toLowerCase().replace(/\s+/g, " ");
  if (!query) return null;
  const places = (issue) => [issue.id, ...issue.places].flatMap((place) => place.toLowerCase().split(", "));
  const isCited = (issue) => places(issue).includes(query);
  const spelt = query.replace(/^\$/, "").replace(/ /g, "");
  if (spelt.replace(REGISTER, "") === "" && registersIn(spelt).length === 1) {
    const [wanted] = registersIn(spelt);
    const overlaps = ({ file, from, to }) => file === wanted.file && from <= wanted.to && wanted.from <= to;
    return (issue) => isCited(issue) || registersIn(issue.text.toLowerCase()).some(overlaps);
  }
  if (/^(i\d+|line \d+|\S+\.\w+:\d+)$/.test(query)) return isCited;
  return (issue) => isCited(issue) || issue.text.toLowerCase().includes(query);
}
