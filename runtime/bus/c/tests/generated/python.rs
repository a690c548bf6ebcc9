//! Writes the header's declarations as a Python module, for ctypes and NumPy.
//!
//! Every list ends with a comma, so that `ruff format` leaves the lines as they are.

use crate::declarations::{CType, Constant, Declarations, Function, Struct, Variable};

const PREAMBLE: &str = r#""""The constants, layouts and signatures of ironbird.h, which documents them.

This file is generated from runtime/bus/c/src. Do not edit it, but run
`IRONBIRD_REGENERATE=1 cargo test -p ironbird-c`.
"""

import ctypes
from typing import NamedTuple

import numpy as np
"#;

const SIGNATURE_CLASS: &str = r#"

class Signature(NamedTuple):
    """The types of a function, as ctypes needs them."""

    result: type | None
    parameters: list[type]

"#;

/// A number type of C, and its names in Python.
struct Scalar {
    c: &'static str,
    ctypes: &'static str,
    /// NumPy's letter for the kind of number.
    numpy_kind: char,
    bytes: usize,
}

const SCALARS: [Scalar; 9] = [
    Scalar { c: "char", ctypes: "c_char", numpy_kind: 'S', bytes: 1 },
    Scalar { c: "int", ctypes: "c_int", numpy_kind: 'i', bytes: 4 },
    Scalar { c: "size_t", ctypes: "c_size_t", numpy_kind: 'u', bytes: 8 },
    Scalar { c: "uint8_t", ctypes: "c_uint8", numpy_kind: 'u', bytes: 1 },
    Scalar { c: "uint16_t", ctypes: "c_uint16", numpy_kind: 'u', bytes: 2 },
    Scalar { c: "uint32_t", ctypes: "c_uint32", numpy_kind: 'u', bytes: 4 },
    Scalar { c: "uint64_t", ctypes: "c_uint64", numpy_kind: 'u', bytes: 8 },
    Scalar { c: "float", ctypes: "c_float", numpy_kind: 'f', bytes: 4 },
    Scalar { c: "double", ctypes: "c_double", numpy_kind: 'f', bytes: 8 },
];

/// The structs that Python reads as arrays, and so needs a NumPy dtype for.
const ARRAY_ELEMENTS: [&str; 2] = ["ironbird_entity", "ironbird_drone"];

/// The text of `_abi.py`.
pub(crate) fn generate(declarations: &Declarations) -> String {
    let mut module = format!("{PREAMBLE}\n{}", constants(&declarations.macros));
    for enumeration in &declarations.enums {
        module += &format!("\n# enum {}\n{}", enumeration.name, constants(&enumeration.values));
    }
    for structure in &declarations.structs {
        if ARRAY_ELEMENTS.contains(&structure.name.as_str()) {
            module += &dtype(structure);
        }
    }
    for structure in &declarations.structs {
        module += &ctypes_structure(structure, declarations);
    }
    module += SIGNATURE_CLASS;
    for callback in &declarations.callbacks {
        module += &callback_type(callback, declarations);
    }
    module += "\nSIGNATURES = {\n";
    for function in &declarations.functions {
        module += &signature(function, declarations);
    }
    module + "}\n"
}

fn constants(constants: &[Constant]) -> String {
    constants.iter().map(|Constant { name, value }| format!("{name} = {value}\n")).collect()
}

fn scalar(c_name: &str) -> Option<&'static Scalar> {
    SCALARS.iter().find(|scalar| scalar.c == c_name)
}

/// A packed dtype, which is right only because the struct has no padding. That is checked here.
fn dtype(structure: &Struct) -> String {
    let mut fields = String::new();
    let mut offset = 0_usize;
    let mut alignment = 1;
    for Variable { name, c_type, array_length } in &structure.fields {
        assert_eq!(c_type.pointer_depth, 0, "a dtype cannot hold the pointer `{name}`");
        let Scalar { numpy_kind, bytes, .. } = *scalar(&c_type.base).expect("a number type");
        assert!(offset.is_multiple_of(bytes), "there is padding before `{name}`");
        offset += bytes * array_length.unwrap_or(1);
        alignment = alignment.max(bytes);

        let format = match array_length {
            Some(length) if c_type.base == "char" => format!("\"S{length}\""),
            Some(length) => format!("\"{numpy_kind}{bytes}\", ({length},)"),
            None => format!("\"{numpy_kind}{bytes}\""),
        };
        fields += &format!("        (\"{name}\", {format}),\n");
    }
    assert!(offset.is_multiple_of(alignment), "there is padding at the end of {}", structure.name);
    format!("\n{}_dtype = np.dtype(\n    [\n{fields}    ]\n)\n", structure.name)
}

fn ctypes_structure(structure: &Struct, declarations: &Declarations) -> String {
    let mut fields = String::new();
    for Variable { name, c_type, array_length } in &structure.fields {
        let element = ctypes_type(c_type, declarations);
        let repeat = array_length.map_or(String::new(), |length| format!(" * {length}"));
        fields += &format!("        (\"{name}\", {element}{repeat}),\n");
    }
    format!("\n\nclass {}(ctypes.Structure):\n    _fields_ = (\n{fields}    )\n", structure.name)
}

fn callback_type(callback: &Function, declarations: &Declarations) -> String {
    let name = &callback.name;
    let result = ctypes_type(&callback.result, declarations);
    let parameters = parameter_lines(callback, "    ", declarations);
    format!("\n{name} = ctypes.CFUNCTYPE(\n    {result},\n{parameters})\n")
}

fn signature(function: &Function, declarations: &Declarations) -> String {
    let name = &function.name;
    let result = ctypes_type(&function.result, declarations);
    let parameters = if function.parameters.is_empty() {
        "[]".into()
    } else {
        format!("[\n{}        ]", parameter_lines(function, "            ", declarations))
    };
    format!(
        "    \"{name}\": Signature(\n        result={result},\n        parameters={parameters},\n    ),\n"
    )
}

/// One line for each parameter, with its type and, in a comment, its name.
fn parameter_lines(function: &Function, indent: &str, declarations: &Declarations) -> String {
    let mut lines = String::new();
    for Variable { name, c_type, .. } in &function.parameters {
        lines += &format!("{indent}{},  # {name}\n", ctypes_type(c_type, declarations));
    }
    lines
}

/// The Python expression for a C type.
fn ctypes_type(c_type: &CType, declarations: &Declarations) -> String {
    let base = c_type.base.as_str();
    let is_declared = declarations.structs.iter().any(|structure| structure.name == base)
        || declarations.callbacks.iter().any(|callback| callback.name == base);

    // ctypes has types of its own for strings, and for pointers to what it knows nothing of.
    let mut pointer_depth = c_type.pointer_depth;
    let mut expression = if base == "char" && pointer_depth > 0 {
        pointer_depth -= 1;
        "ctypes.c_char_p".into()
    } else if let Some(scalar) = scalar(base) {
        format!("ctypes.{}", scalar.ctypes)
    } else if is_declared {
        base.into()
    } else if pointer_depth > 0 {
        pointer_depth -= 1;
        "ctypes.c_void_p".into()
    } else {
        assert_eq!(base, "void", "this type has no name in Python yet");
        "None".into()
    };
    for _ in 0..pointer_depth {
        expression = format!("ctypes.POINTER({expression})");
    }
    expression
}
