//! The words by which the command line names the driver's choices.

use crate::driver::explore::{self, SearchOrder, Switch};
use crate::driver::prove;
use crate::model::Fairness;
use clap::ValueEnum;
use clap::builder::PossibleValue;

macro_rules! choices {
    ($choice:ty { $($variant:ident = $word:literal $(: $help:literal)?),+ $(,)? }) => {
        impl ValueEnum for $choice {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),+]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self {
                    $(Self::$variant => PossibleValue::new($word)$(.help($help))?),+
                })
            }
        }
    };
}

choices!(Switch { On = "on", Off = "off" });
choices!(prove::Engine { Auto = "auto", Views = "views", Clauses = "clauses" });
choices!(crate::encode::Capacity {
    Declared = "declared": "As the model declares, so that an overflow is a violation",
    Unbounded = "unbounded": "Always enough",
});
choices!(explore::Engine { Explicit = "explicit", Symbolic = "symbolic" });
choices!(SearchOrder {
    Bfs = "bfs": "Breadth first, in parallel; traces are shortest",
    Dfs = "dfs": "Depth first",
    Random = "random": "Random walks, which can only find bugs",
});
choices!(Fairness {
    None = "none": "Every run counts",
    Weak = "weak": "A process, or else a rule instance, that stays enabled must move",
    Strong = "strong": "So must one that is enabled again and again",
});
