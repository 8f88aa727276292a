//! Hot code runs on class dictionaries.

use itertools::Itertools;
use thunkscope_ghc_core::{ModuleId, names};
use thunkscope_text::{Text, listing_of_code, text};

use super::Evidence;
use crate::findings::Finding;
use crate::findings::hot_spots::HotSpot;

#[derive(Debug, Clone)]
pub struct Dictionary {
    pub caller: String,
    /// Empty where a worker is passed the methods themselves.
    pub methods: Vec<String>,
    /// The function that is compiled once for all types.
    pub overloaded: (ModuleId, String),
}

pub(in crate::findings) fn find(hot: &HotSpot) -> Option<Finding> {
    let build = hot.build();
    let is_superclass_selector = |method: &&String| method.starts_with("$p");
    let mut methods = hot
        .charges
        .methods
        .iter()
        .filter(|method| !is_superclass_selector(method))
        .cloned()
        .collect_vec();
    let mut definitions = hot.charges.definitions();
    let overloaded = match definitions
        .clone()
        .find(|&own| build.module_of(own).takes_dictionary(own.binding))
    {
        Some(overloaded) if !methods.is_empty() => overloaded,
        _ if hot.charges.calls_unknown => {
            methods.clear();
            definitions.find(|&own| build.module_of(own).takes_methods(own.binding))?
        }
        _ => return None,
    };
    let name = names::source_name(build.bare_name(overloaded), |_| false).unwrap_or(&hot.name);
    Some(hot.blame_all(Dictionary {
        caller: hot.name.clone(),
        methods,
        overloaded: (overloaded.module, name.to_owned()),
    }))
}

impl Evidence for Dictionary {
    fn title(&self) -> &'static str {
        "Unspecialised code"
    }

    fn summary(&self) -> Text {
        let methods = if self.methods.is_empty() {
            text!("its class methods")
        } else {
            listing_of_code(&self.methods, 3)
        };
        text!(
            "`{caller}` calls {methods} through a class dictionary, because `{name}` is compiled once for all \
             types. Such calls cannot be inlined, and their arguments and results are boxed and lazy.",
            caller = self.caller,
            methods,
            name = self.overloaded.1,
        )
    }

    fn advice(&self) -> Text {
        text!(
            "Add `{{-# INLINABLE {name} #-}}`, so that each caller gets a copy for its own type; or give `{name}` \
             a concrete type, or a `SPECIALIZE` pragma.",
            name = self.overloaded.1,
        )
    }
}
