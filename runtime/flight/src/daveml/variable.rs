//! What a file says of one of its variables.

use super::error::ModelError;
use super::standard_names::{ALL_TABLES, StandardName};
use super::{sign, units};

/// One `<variableDef>`.
#[derive(Clone, Debug)]
pub(super) struct VariableDef {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) units: String,
    pub(super) initial: Option<f64>,
    /// Which way is positive, in the file's own words. It may be empty.
    pub(super) sign: String,
    /// Which axes the variable is in, in the file's own words. It may be empty.
    pub(super) axis_system: String,
    /// Whether a calculation or a function of the file gives the variable.
    pub(super) is_computed: bool,
    /// Whether the file says that the variable comes from outside.
    pub(super) is_input: bool,
    /// Whether the file says that the variable comes from an integrator.
    pub(super) is_state: bool,
    /// Whether the file says that the variable is for others to read.
    pub(super) is_output: bool,
    /// Whether a table is looked up by the variable.
    pub(super) indexes_table: bool,
    pub(super) line: u32,
}

impl VariableDef {
    /// The entry of `table` that has the variable's name. Case is ignored, since published files
    /// have both `altitudeMSL` and `altitudeMsl`.
    pub(super) fn find_in(&self, table: &'static [StandardName]) -> Option<&'static StandardName> {
        table.iter().find(|standard| standard.name.eq_ignore_ascii_case(&self.name))
    }

    /// The variable's standard name, in any role.
    pub(super) fn standard_name(&self) -> Option<&'static StandardName> {
        ALL_TABLES.into_iter().find_map(|table| self.find_in(table))
    }

    /// 1, or -1 if the variable's `sign` is the opposite of the one that its standard name has.
    pub(super) fn direction(&self) -> Result<f64, ModelError> {
        let Some(standard) = self.standard_name() else { return Ok(1.0) };
        sign::direction(standard.name, &self.sign, &self.axis_system).map_err(|reason| ModelError {
            line: self.line,
            message: format!("`{}` {reason}", standard.name),
        })
    }

    /// Whether the variable is an input with a default that is good to fly with, such as the
    /// position of the centre of mass. Any other input's `initialValue` is only a placeholder.
    pub(super) fn has_usable_default(&self) -> bool {
        let is_fraction = matches!(&*self.units, "pct" | "frac");
        self.is_input && is_fraction && self.initial.is_some_and(|initial| initial != 0.0)
    }

    /// What a number in `units` is multiplied by to be in the variable's own.
    pub(super) fn factor_from(&self, units: &str) -> Result<f64, ModelError> {
        units::factor(units, &self.units).map_err(|reason| ModelError {
            line: self.line,
            message: format!("`{}`: {reason}", self.name.escape_debug()),
        })
    }
}
