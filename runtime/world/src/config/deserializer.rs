//! Reads a TOML value as a serde type, and says at which key that failed.
//!
//! `toml` offers every kind of value to every type, so each struct is compiled once as a table and
//! again as a list, and `serde_path_to_error` wraps each of those. For a scenario's many types that
//! is half of the command's own code. Here a type is offered only the kind that it asks for, and
//! all that does not depend on the type is in functions that are compiled once.

use std::fmt::Display;

use serde::de::value::{MapAccessDeserializer, StringDeserializer};
use serde::de::{self, DeserializeSeed, Error as _, Expected, Unexpected, Visitor};
use toml::{Table, Value};

use super::key_error::KeyError;
use crate::number::MAX_EXACT_INTEGER;

/// A [`KeyError`] whose message is still in serde's own words.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(super) struct Error(pub(super) KeyError);

impl Error {
    fn within(self, level: &str) -> Self {
        Self(self.0.within(&[level]))
    }
}

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self(KeyError::here(message))
    }
}

/// Offers one TOML value to serde.
pub(super) struct Deserializer(pub(super) Value);

impl Deserializer {
    fn wrong_type(&self, expected: &dyn Expected) -> Error {
        match &self.0 {
            Value::Boolean(boolean) => Error::invalid_type(Unexpected::Bool(*boolean), expected),
            Value::Integer(number) => Error::invalid_type(Unexpected::Signed(*number), expected),
            Value::Float(number) => Error::invalid_type(Unexpected::Float(*number), expected),
            Value::String(text) => Error::invalid_type(Unexpected::Str(text), expected),
            Value::Datetime(_) => Error::invalid_type(Unexpected::Other("a date"), expected),
            Value::Array(_) => Error::invalid_type(Unexpected::Seq, expected),
            Value::Table(_) => Error::invalid_type(Unexpected::Map, expected),
        }
    }

    fn into_items(self, expected: &dyn Expected) -> Result<Items, Error> {
        match self.0 {
            Value::Array(items) => Ok(Items { rest: items.into_iter(), read_count: 0 }),
            _ => Err(self.wrong_type(expected)),
        }
    }

    fn into_entries(self, expected: &dyn Expected) -> Result<Entries, Error> {
        match self.0 {
            Value::Table(table) => Ok(Entries::new(table)),
            _ => Err(self.wrong_type(expected)),
        }
    }

    /// As in serde's other formats, a list gives a struct's fields in their order.
    fn into_fields(self, names: &[&str], expected: &dyn Expected) -> Result<Entries, Error> {
        match self.0 {
            Value::Array(items) if items.len() <= names.len() => {
                Ok(Entries::new(names.iter().map(ToString::to_string).zip(items).collect()))
            }
            _ => self.into_entries(expected),
        }
    }
}

/// Implements the methods that read integers. They accept a whole float too, because programs that
/// write TOML often give a whole number a decimal point, as in `rate_hz = 1000.0`.
macro_rules! whole_numbers {
    ($($method:ident)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match self.0 {
                Value::Float(number) if number.fract() == 0.0 && number.abs() <= MAX_EXACT_INTEGER => {
                    visitor.visit_i64(number as i64)
                }
Value::Float(number) if number.abs() > MAX_EXACT_INTEGER => {
    Err(serde::de::Error::custom(format_args!("{number:e} is out of range")))
}
                _ => self.deserialize_any(visitor),
            }
        }
    )+};
}

impl<'de> de::Deserializer<'de> for Deserializer {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Value::Boolean(boolean) => visitor.visit_bool(boolean),
            Value::Integer(number) => visitor.visit_i64(number),
            Value::Float(number) => visitor.visit_f64(number),
            Value::String(text) => visitor.visit_string(text),
            Value::Datetime(date) => visitor.visit_string(date.to_string()),
            Value::Array(_) => self.deserialize_seq(visitor),
            Value::Table(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let mut items = self.into_items(&visitor)?;
        let value = visitor.visit_seq(&mut items)?;
        items.require_all_read()?;
        Ok(value)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let entries = self.into_entries(&visitor)?;
        visitor.visit_map(entries)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let entries = self.into_fields(fields, &visitor)?;
        visitor.visit_map(entries)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.0 {
            Value::String(name) => visitor.visit_str(name),
            _ => Err(self.wrong_type(&visitor)),
        }
    }

    /// A variant is its name, or a table whose one key is its name.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.0 {
            Value::String(name) => visitor.visit_enum(StringDeserializer::new(name)),
            Value::Table(table) if table.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Entries::new(table)))
            }
            _ => Err(self.wrong_type(&"a string")),
        }
    }

    /// TOML has no null: a value that is absent never gets here.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    whole_numbers! {
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
    }

    serde::forward_to_deserialize_any! {
        bool f32 f64 char str string bytes byte_buf
        unit unit_struct tuple_struct ignored_any
    }
}

/// A list that is being read.
struct Items {
    rest: std::vec::IntoIter<Value>,
    read_count: usize,
}

impl Items {
    fn next(&mut self) -> Option<Deserializer> {
        let item = self.rest.next()?;
        self.read_count += 1;
        Some(Deserializer(item))
    }

    /// Adds the index of the item that was read last to the key of `error`.
    fn within_last_item(&self, error: Error) -> Error {
        error.within(&format!("[{}]", self.read_count - 1))
    }

    fn require_all_read(&self) -> Result<(), Error> {
        match self.rest.len() {
            0 => Ok(()),
            left => Err(Error::invalid_length(self.read_count + left, &"fewer elements in array")),
        }
    }
}

impl<'de> de::SeqAccess<'de> for Items {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        let Some(item) = self.next() else { return Ok(None) };
        match seed.deserialize(item) {
            Ok(value) => Ok(Some(value)),
            Err(error) => Err(self.within_last_item(error)),
        }
    }
}

/// A table that is being read.
struct Entries {
    rest: toml::map::IntoIter<String, Value>,
    /// The key that was read last.
    key: String,
    /// The value of that key, until it has been read too.
    value: Option<Value>,
}

impl Entries {
    fn new(table: Table) -> Self {
        Self { rest: table.into_iter(), key: String::new(), value: None }
    }

    fn advance(&mut self) -> Option<Deserializer> {
        let (key, value) = self.rest.next()?;
        self.key.clone_from(&key);
        self.value = Some(value);
        Some(Deserializer(Value::String(key)))
    }

    fn take_value(&mut self) -> Deserializer {
        Deserializer(self.value.take().expect("serde reads a key before each value"))
    }
}

impl<'de> de::MapAccess<'de> for Entries {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        let Some(key) = self.advance() else { return Ok(None) };
        match seed.deserialize(key) {
            Ok(key) => Ok(Some(key)),
            Err(error) => Err(error.within(&self.key)),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        match seed.deserialize(self.take_value()) {
            Ok(value) => Ok(value),
            Err(error) => Err(error.within(&self.key)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde::Deserialize;

    use super::*;

    #[derive(Debug, Default, PartialEq, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Keys {
        number: Option<f64>,
        pair: [u8; 2],
        point: Option<Point>,
        shapes: Vec<Shape>,
        named: BTreeMap<Name, Either>,
        any: Table,
    }

    #[derive(Debug, PartialEq, Deserialize)]
    struct Point {
        x: i32,
        #[serde(default)]
        y: i32,
    }

    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum Shape {
        Dot,
        Circle(f64),
        Line(Point, Point),
        Square { side: f64 },
    }

    #[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
    struct Name(String);

    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(untagged)]
    enum Either {
        Switch(bool),
        Point(Point),
    }

    fn read(text: &str) -> Result<Keys, KeyError> {
        let table = Value::Table(text.parse().unwrap());
        Keys::deserialize(Deserializer(table)).map_err(|Error(error)| error)
    }

    /// Reads with `toml`'s own deserializer, which is the reference.
    fn read_with_toml(text: &str) -> Result<Keys, toml::de::Error> {
        Keys::deserialize(Value::Table(text.parse().unwrap()))
    }

    #[test]
    fn values_are_read_as_toml_reads_them() {
        for text in [
            "",
            "number = 1\npair = [1, 2]\npoint = { x = -1, ignored = [{}] }",
            "point = [1, 2]",
            "point = [1]",
            "shapes = ['dot', { circle = 2 }, { line = [[1], { x = 2 }] }, { square.side = 3 }]",
            "named = { on = true, here.x = 4 }",
            "any = { a.b = [1, 2.5, 'c', { d = false }], day = 2026-01-02 }",
        ] {
            assert_eq!(read(text).unwrap(), read_with_toml(text).unwrap(), "{text}");
        }
    }

    #[test]
    fn mistakes_have_tomls_messages_and_their_keys() {
        for (text, key) in [
            ("numbr = 1", "numbr"),
            ("number = 'one'", "number"),
            ("pair = 1.5", "pair"),
            ("pair = [1]", "pair"),
            ("pair = [1, 2, 3]", "pair"),
            ("pair = [1, 256]", "pair [1]"),
            ("point = true", "point"),
            ("point.y = 1", "point"),
            ("point.x = {}", "point x"),
            ("shapes = ['dot', 'oval']", "shapes [1]"),
            ("shapes = [{ square.side = [] }]", "shapes [0] square side"),
            ("named = []", "named"),
            ("named.a = 3", "named a"),
        ] {
            let error = read(text).unwrap_err();
            assert_eq!(error.message, read_with_toml(text).unwrap_err().message(), "{text}");
            assert_eq!(error.key.join(" "), key, "{text}");
        }
    }

    #[test]
    fn whole_number_may_have_a_decimal_point() {
        assert_eq!(read("pair = [1.0, 2e2]").unwrap().pair, [1, 200]);
        assert!(read("pair = [1.5, 2]").is_err());
    }

    #[test]
    fn list_that_is_longer_than_its_struct_is_refused() {
        let error = read("point = [1, 2, 3]").unwrap_err();
        assert_eq!(error.message, "invalid type: sequence, expected struct Point");
    }
}
