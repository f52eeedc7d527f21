//! Tells why a request failed.

use std::error::Error;

use indexmap::IndexSet;

type AnyError = dyn Error + 'static;

/// An error and all that led to it.
fn chain(error: &AnyError) -> impl Iterator<Item = &AnyError> {
    std::iter::successors(Some(error), |error| {
        // The source of an I/O error is not what it wraps, but the source of that.
        let wrapped = error.downcast_ref::<std::io::Error>().and_then(|io| Some(io.get_ref()? as &AnyError));
        wrapped.or((*error).source())
    })
}

pub fn cause_of_type<E: Error + 'static>(error: &AnyError) -> Option<&E> {
    chain(error).find_map(AnyError::downcast_ref)
}

/// Under TLS 1.3, a server refuses a client's certificate after the handshake. It has then read no request.
///
/// This reads the text, because h2 keeps nothing else of an I/O error.
pub fn is_certificate_refused(error: &AnyError) -> bool {
    chain(error).any(|cause| {
        let text = cause.to_string();
        let alert = text.strip_prefix("received fatal alert: ");
        alert.is_some_and(|alert| alert.contains("Certificate") || alert == "UnknownCA")
    })
}

/// An error with its causes, on one line.
pub fn causes(error: &AnyError) -> String {
    Vec::from_iter(IndexSet::<_>::from_iter(chain(error).map(ToString::to_string))).join(": ")
}

/// Like [`causes`], without the URL, whose query may hold a key.
pub fn cause(error: reqwest::Error) -> String {
    causes(&error.without_url())
}
