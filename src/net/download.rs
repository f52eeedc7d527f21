//! Reads the body of an answer, within a limit on its size.

use std::{error::Error, io::Read};

use bytes::{Bytes, BytesMut};
use flate2::read::MultiGzDecoder;
use http::header::CONTENT_ENCODING;
use http_body_util::BodyExt;
use hyper::body::Body;

use super::failure::causes;

/// Why a body could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Unread {
    #[error("the answer is larger than {0} bytes")]
    TooLarge(usize),
    #[error("{0}")]
    Broken(String),
}

/// A body that is arriving.
pub struct Download<B> {
    pub response: http::Response<B>,
    arrived: BytesMut,
    /// It holds both before and after decompression.
    limit: usize,
}

impl<B: Body<Data = Bytes, Error: Error + 'static> + Unpin> Download<B> {
    pub fn new(response: http::Response<B>, limit: usize) -> Self {
        Self { response, arrived: BytesMut::new(), limit }
    }

    /// Waits for more of the body, and gives its size so far, or none at its end. Dropping the wait loses nothing.
    pub async fn advance(&mut self) -> Result<Option<usize>, Unread> {
        let Some(frame) = self.response.body_mut().frame().await else { return Ok(None) };
        // A frame with no data holds trailers.
        let chunk = frame.map_err(|error| Unread::Broken(causes(&error)))?.into_data().unwrap_or_default();
        if self.arrived.len() + chunk.len() > self.limit {
            return Err(Unread::TooLarge(self.limit));
        }
        self.arrived.extend_from_slice(&chunk);
        Ok(Some(self.arrived.len()))
    }

    /// The whole body. Dropping the wait loses nothing.
    pub async fn finish(&mut self) -> Result<Bytes, Unread> {
        while self.advance().await?.is_some() {}
        let arrived = self.arrived.split().freeze();
        if arrived.is_empty() || !self.is_gzip() {
            return Ok(arrived);
        }
        let mut body = Vec::new();
        match self.inflate(&arrived, &mut body) {
            Ok(size) if size > self.limit => Err(Unread::TooLarge(self.limit)),
            Ok(_) => Ok(body.into()),
            Err(error) => Err(Unread::Broken(format!("the answer is not the gzip that it claims to be: {error}"))),
        }
    }

    /// What has arrived of a body that is still open.
    pub fn so_far(&self) -> Vec<u8> {
        if !self.is_gzip() {
            return self.arrived.to_vec();
        }
        let mut body = Vec::new();
        // This fails where the part ends, and keeps all before that.
        let _ = self.inflate(&self.arrived, &mut body);
        body
    }

    /// reqwest's decoding knows only one spelling, and cannot give a part of a body.
    fn is_gzip(&self) -> bool {
        let encoding = self.response.headers().get(CONTENT_ENCODING).and_then(|value| value.to_str().ok());
        encoding.is_some_and(|encoding| {
            ["gzip", "x-gzip"]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(encoding.rsplit(',').next().unwrap_or_default().trim()))
        })
    }

    fn inflate(&self, packed: &[u8], body: &mut Vec<u8>) -> std::io::Result<usize> {
        MultiGzDecoder::new(packed).take(self.limit as u64 + 1).read_to_end(body)
    }
}

/// The answer of an authorization server.
pub async fn read_small(response: reqwest::Response) -> Result<Bytes, String> {
    Download::new(response.into(), 1 << 20).finish().await.map_err(|why| why.to_string())
}
