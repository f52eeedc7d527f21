//! Which keys a lock leaves out.

/// Whether a key of a lock has its default value, and so is not written.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
