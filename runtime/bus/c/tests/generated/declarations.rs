//! Reads the declarations back from cbindgen's output, since cbindgen keeps its own model private.
//!
//! This knows only the few forms that our header has, and panics on any other.

/// A macro, or one value of an enum.
pub(crate) struct Constant {
    pub(crate) name: String,
    pub(crate) value: i64,
}

pub(crate) struct Enum {
    pub(crate) name: String,
    pub(crate) values: Vec<Constant>,
}

/// A C type, without its `const` and its `struct`.
pub(crate) struct CType {
    pub(crate) base: String,
    /// How many `*` follow the base.
    pub(crate) pointer_depth: usize,
}

/// A field or a parameter.
pub(crate) struct Variable {
    pub(crate) name: String,
    /// Its type, or the type of its elements if it is an array.
    pub(crate) c_type: CType,
    pub(crate) array_length: Option<usize>,
}

pub(crate) struct Struct {
    pub(crate) name: String,
    pub(crate) fields: Vec<Variable>,
}

/// A function, or a type of pointer to a function.
pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) result: CType,
    pub(crate) parameters: Vec<Variable>,
}

#[derive(Default)]
pub(crate) struct Declarations {
    pub(crate) macros: Vec<Constant>,
    pub(crate) enums: Vec<Enum>,
    pub(crate) structs: Vec<Struct>,
    pub(crate) callbacks: Vec<Function>,
    pub(crate) functions: Vec<Function>,
}

impl Declarations {
    /// Parses a header that has no comments, and an empty line between any two declarations.
    pub(crate) fn parse(header: &str) -> Self {
        let mut all = Self::default();
        for declaration in header.split("\n\n").map(str::trim).filter(|text| !text.is_empty()) {
            if let Some(definition) = declaration.strip_prefix("#define ") {
                all.macros.push(parse_constant(definition, " "));
            } else if let Some(definition) = declaration.strip_prefix("enum ") {
                let (name, members) = split_braces(definition);
                let values = members.map(|member| parse_constant(member, " = ")).collect();
                all.enums.push(Enum { name, values });
            } else if let Some(definition) = declaration.strip_prefix("struct ") {
                let (name, members) = split_braces(definition);
                all.structs.push(Struct { name, fields: members.map(parse_variable).collect() });
            } else if let Some(definition) = declaration.strip_prefix("typedef ") {
                // `int (*name)(...)` is read as the function `int name(...)`.
                let as_function = definition.replacen("(*", "", 1).replacen(")(", "(", 1);
                all.callbacks.push(parse_function(&as_function));
            } else {
                all.functions.push(parse_function(declaration));
            }
        }
        all
    }
}

/// Splits `name { ... };` into the name, and the lines between the braces without their punctuation.
fn split_braces(definition: &str) -> (String, impl Iterator<Item = &str>) {
    let (name, rest) = definition.split_once(" {\n").expect("a name and a brace");
    let body = rest.strip_suffix("\n};").expect("a closing brace");
    (name.into(), body.lines().map(|line| line.trim().trim_end_matches([',', ';'])))
}

fn parse_constant(definition: &str, separator: &str) -> Constant {
    let (name, value) = definition.split_once(separator).expect("a name and a value");
    Constant { name: name.into(), value: value.parse().expect("an integer") }
}

/// Parses a declarator such as `const char **json` or `double position_ecef_m[3]`.
fn parse_variable(declaration: &str) -> Variable {
    let (type_and_name, array_length) = match declaration.split_once('[') {
        Some((before, length)) => (before, Some(length.trim_end_matches(']').parse().unwrap())),
        None => (declaration, None),
    };
    let words: Vec<_> = type_and_name
        .split([' ', '*'])
        .filter(|word| !["", "const", "struct"].contains(word))
        .collect();
    let [base, name] = words[..] else { panic!("cannot read the declaration `{declaration}`") };
    let c_type = CType { base: base.into(), pointer_depth: type_and_name.matches('*').count() };
    Variable { name: name.into(), c_type, array_length }
}

fn parse_function(declaration: &str) -> Function {
    let (result_and_name, rest) = declaration.split_once('(').expect("a list of parameters");
    let list = rest.strip_suffix(");").expect("the end of the parameters");
    let parameters =
        if list == "void" { Vec::new() } else { list.split(", ").map(parse_variable).collect() };
    let Variable { name, c_type: result, .. } = parse_variable(result_and_name);
    Function { name, result, parameters }
}
