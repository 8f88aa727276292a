//! Makes a [`Text`] from a literal.

use std::borrow::Cow;

use crate::{Span, Text};

/// Like `format!`, with named values only: `text!("`{name}` has {count}.", name, count = 3_usize)`.
#[macro_export]
macro_rules! text {
    ($template:literal $(, $name:ident $(= $value:expr)?)* $(,)?) => {{
        // Has the compiler match the blanks with the names. `concat!` keeps it from capturing variables.
        let _ = || format!(concat!($template) $(, $name = "")*);
        $crate::Text::fill($template, &[$((stringify!($name), $crate::text!(@value $name $($value)?))),*])
    }};
    (@value $name:ident $value:expr) => { $crate::ToText::to_text(&$value) };
    (@value $name:ident) => { $crate::ToText::to_text(&$name) };
}

/// What can fill a blank of [`text!`].
pub trait ToText {
    fn to_text(&self) -> Text;
}

impl ToText for Text {
    fn to_text(&self) -> Text {
        self.clone()
    }
}

impl<T: ToText + ?Sized> ToText for &T {
    fn to_text(&self) -> Text {
        (**self).to_text()
    }
}

macro_rules! shown_as_words {
    ($($shown:ty),*) => {$(
        impl ToText for $shown {
            fn to_text(&self) -> Text {
                self.to_string().into()
            }
        }
    )*};
}

shown_as_words!(str, String, Cow<'_, str>, u32, u64, usize, f64);

impl Text {
    /// For a literal that stands in a table, and has no blanks.
    pub fn literal(literal: &'static str) -> Self {
        Self::fill(literal, &[])
    }

    #[doc(hidden)]
    pub fn fill(template: &'static str, values: &[(&str, Self)]) -> Self {
        let mut text = Self::default();
        for (index, part) in template.split('`').enumerate() {
            let filled = fill_blanks(part, values);
            let is_code = index % 2 == 1;
            if is_code {
                text.push(Self::from_iter([Span::Code(filled.without_marks())]));
            } else {
                text.push(filled);
            }
        }
        text
    }
}

fn fill_blanks(mut template: &str, values: &[(&str, Text)]) -> Text {
    let mut text = Text::default();
    while let Some(brace) = template.find(['{', '}']) {
        text.push(&template[..brace]);
        let (brace, after) = template[brace..].split_at(1);
        let blank = values.iter().find_map(|(name, value)| {
            let rest = after.strip_prefix(name)?.strip_prefix('}')?;
            Some((value, rest))
        });
        match blank {
            Some((value, rest)) if brace == "{" => {
                text.push(value.clone());
                template = rest;
            }
            _ => {
                text.push(brace);
                template = after.strip_prefix(brace).unwrap_or(after);
            }
        }
    }
    text.push(template);
    text
}

#[cfg(test)]
mod tests {
    use crate::Span;

    #[test]
    fn doubled_braces_stand_for_themselves() {
        let pragma = text!("`{{-# INLINE {name} #-}}`", name = "{name}");
        assert_eq!(pragma.spans(), [Span::Code("{-# INLINE {name} #-}".to_owned())]);
    }
}
