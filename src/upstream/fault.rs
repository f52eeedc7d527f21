//! Why a request has no answer, and whether it may have reached the API all the same.

use h2::Reason;
use http::StatusCode;
use hyper_util::client::legacy::Error;

use super::tls;
use crate::{contract::Tls, net};

/// Why there is no answer. The texts are for the log.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Fault {
    /// Strait has no credential to send.
    #[error("{0}")]
    Credential(String),
    /// Nothing reached the API.
    #[error("{0}")]
    NotSent(String),
    /// An HTTP/2 server says that it did not process the request, so even a write can be sent again.
    #[error("{0}")]
    Unprocessed(String),
    /// A certificate or a proxy's password stopped the request. The text says what to do, and is for the model too.
    #[error("{0}")]
    Setup(String),
    /// The request may have reached the API.
    #[error("{0}")]
    Lost(String),
    #[error("no answer in time")]
    Timeout,
    /// The status, and the limit that the body passed.
    #[error("the answer is larger than {1} bytes")]
    TooLarge(StatusCode, usize),
}

impl Fault {
    pub(super) fn of(error: &Error, tls: Option<&Tls>) -> Self {
        let causes = net::causes(error);
        // The type of a tunnel's error is private.
        if error.is_connect() && causes.contains("proxy authorization required") {
            Self::refused_by_proxy()
        } else if error.is_connect() || net::is_certificate_refused(error) {
            tls::advice(error, tls).map_or(Self::NotSent(causes), Self::Setup)
        } else if net::cause_of_type(error).is_some_and(is_unprocessed) {
            Self::Unprocessed(causes)
        } else {
            Self::Lost(causes)
        }
    }

    pub(super) fn refused_by_proxy() -> Self {
        Self::Setup(
            "the proxy wants another user or password; put them in its URL, in HTTPS_PROXY or HTTP_PROXY".into(),
        )
    }
}

/// RFC 9113, section 8.7. h2 gives a GOAWAY as the error only to the streams after the last that the server took.
fn is_unprocessed(error: &h2::Error) -> bool {
    let is_closing = error.is_go_away() && error.reason() == Some(Reason::NO_ERROR);
    let is_refused = error.is_reset() && error.reason() == Some(Reason::REFUSED_STREAM);
    error.is_remote() && (is_closing || is_refused)
}
