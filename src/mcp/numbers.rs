//! Marks the numbers in a client's messages that parsing would round, so that validation can refuse them.

use bytes::Bytes;
use futures::{Stream, TryStreamExt};

use crate::number::Marker;

pub fn marked<E>(input: impl Stream<Item = Result<Bytes, E>>) -> impl Stream<Item = Result<Bytes, E>> {
    let mut marker = Marker::default();
    input.map_ok(move |piece| marker.feed(&piece).into())
}
