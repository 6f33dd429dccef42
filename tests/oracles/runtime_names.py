"""Rewrites a perf map's IL-style names in crossgen's style, sharing no code with dotprof."""

import re

PRIMITIVES = {
    "native uint": "UIntPtr",
    "native int": "IntPtr",
    "void": "Void",
    "bool": "Boolean",
    "char": "Char",
    "int8": "SByte",
    "uint8": "Byte",
    **{f"int{bits}": f"Int{bits}" for bits in (16, 32, 64)},
    **{f"uint{bits}": f"UInt{bits}" for bits in (16, 32, 64)},
    "float32": "Single",
    "float64": "Double",
    "string": "String",
    "object": "Object",
    "typedref": "TypedReference",
    "refany": "TypedReference",
}
ROW = re.compile(r"(?:.*?) \[([^\[\]]+)\] (.+?)::(.+?)\((.*)\)\[\w+\]")


def flatten(text):
    """The two styles differ in their brackets, blanks and escapes."""
    return re.sub(r"[\\ ']", "", text).translate(str.maketrans("<>/", "[]+"))


def trailing_arguments(text):
    """Splits "Name[A, B[C]]" into "Name" and ["A", "B[C]"]."""
    depth, arguments, end = 0, [], len(text) - 1
    for at in reversed(range(len(text)) if text.endswith("]") else []):
        depth += (text[at] == "]") - (text[at] == "[")
        if depth == 0 or (depth == 1 and text[at] == ","):
            arguments.insert(0, text[at + 1 : end].strip())
            end = at
        if depth == 0:
            return text[:at], arguments
    return text, []


def respell_parameters(text, class_arguments, method_arguments):
    text = re.sub(r" mod(req|opt)\([^)]*\)| /\*.*?\*/", "", text)
    text = re.sub(r"(class|valuetype) (\[[^\]]+\])?", "", text)
    text = re.sub(r"method (instance |unmanaged |cdecl |stdcall )*", "", text).replace(" *(", "(")
    text = text.replace("0...", "")
    keywords = "|".join(PRIMITIVES)
    text = re.sub(rf"(?<![\w.])({keywords})(?![\w.])", lambda m: "System." + PRIMITIVES[m[1]], text)
    text = re.sub(r"!!(\d+)", lambda m: method_arguments[int(m[1])], text)
    return re.sub(r"!(\d+)", lambda m: class_arguments[int(m[1])], text)


def disagreement(row, system_name, mapping):
    """None if dotprof's name is that of a perf map's row. A row has no method type arguments."""
    assembly, owner, method, parameters = ROW.fullmatch(row).groups()
    ours = re.fullmatch(r"(.+?)::(.+?)\((.*)\)", system_name)
    if not ours:
        return "no name"
    name, method_arguments = trailing_arguments(ours[2])
    if flatten(name) != flatten(method):
        return "method"
    if owner != "dynamicClass" and mapping != f"{assembly}.dll":
        return "assembly"
    if not (
        ours[1] == owner
        or flatten(ours[1].replace(" ", "|")).replace(",|", ",").endswith("|" + flatten(owner))
        or flatten(ours[1]) == flatten(owner)
    ):
        return "type"
    if method.startswith("IL_STUB_"):
        return None
    parameters = respell_parameters(parameters, trailing_arguments(owner)[1], method_arguments)
    return None if flatten(parameters) == flatten(ours[3]) else "parameters"
