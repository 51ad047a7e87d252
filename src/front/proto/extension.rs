//! The trait that adds a collection type to `.proto`, and the built-in types that use it.

/// A collection type, which a model writes as `name of T` or `name[capacity] of T`.
///
/// Each part is `.proto` text, which sees none of the model's names. It may use the type `Element`,
/// the constant `CAPACITY` if the model gives one, and, outside the encoding, the type `Self` and
/// the value `self`. It is expanded into the model, so every engine works on the new type.
/// `docs/extensions.md` has an example.
pub trait Extension: Sync {
    /// The word that names the type in a model.
    fn name(&self) -> &str;

    /// The type that stores a value, such as `[Element] bool`. A new value has every scalar at
    /// its type's first value and every multiset and channel empty.
    fn encoding(&self) -> &str;

    /// One `fn` for each operation. One with a result is a query, and cannot change `self`;
    /// `x in value` calls the query `contains`. One without is an update.
    fn operations(&self) -> &str;

    /// Statements that run after each update, and give equal values equal encodings. Symmetry
    /// reduction renames processes and data within the encoding, so the form must not depend on
    /// which is which. If there are any, only updates can change a part of a value.
    fn canonical_form(&self) -> &str {
        ""
    }
}

pub const BUILT_IN: [&dyn Extension; 3] = [&Set, &Multiset, &Channel];

struct Set;

impl Extension for Set {
    fn name(&self) -> &str {
        "set"
    }

    fn encoding(&self) -> &str {
        "[Element] bool"
    }

    fn operations(&self) -> &str {
        "fn contains(x: Element): bool = self[x];
         fn len(): int = count member: Element | self[member];
         fn is_empty(): bool = forall member: Element | !self[member];
         fn add(x: Element) { self[x] = true; }
         fn remove(x: Element) { self[x] = false; }"
    }
}

/// The model form keeps the slots of a `bag` sorted, which is the canonical form.
struct Multiset;

impl Extension for Multiset {
    fn name(&self) -> &str {
        "multiset"
    }

    fn encoding(&self) -> &str {
        "bag[CAPACITY] of Element"
    }

    fn operations(&self) -> &str {
        "fn contains(x: Element): bool = exists slot in slots(self) | self[slot] == x;
         fn len(): int = len(self);
         fn is_empty(): bool = len(self) == 0;
         fn is_full(): bool = len(self) == CAPACITY;
         fn add(x: Element) { insert(self, x); }
         fn remove_at(slot: int) { remove(self, slot); }"
    }
}

struct Channel;

impl Extension for Channel {
    fn name(&self) -> &str {
        "channel"
    }

    fn encoding(&self) -> &str {
        "sequence[CAPACITY] of Element"
    }

    fn operations(&self) -> &str {
        "fn contains(x: Element): bool = exists slot in slots(self) | self[slot] == x;
         fn len(): int = len(self);
         fn is_empty(): bool = len(self) == 0;
         fn is_full(): bool = len(self) == CAPACITY;
         fn first(): Element = self[0];
         fn push(x: Element) { insert(self, x); }
         fn pop() { remove(self, 0); }
         fn remove_at(slot: int) { remove(self, slot); }"
    }
}
