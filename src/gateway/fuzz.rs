//! A way in for the fuzz targets, past the network.

#![expect(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

use futures::FutureExt;

use super::{Confirmed, Gateway, Incoming, Recording, Tape};
use crate::{
    contract::{Arguments, Caller, Envelope, Tool},
    upstream::Response,
};

pub fn nobody() -> Caller {
    Caller::new(None, None, Default::default(), Default::default())
}

impl Gateway {
    /// What a read with no arguments makes of this answer to its first request.  Any later request fails.
    pub fn answered(&self, tool: &Tool, response: Response) -> Envelope {
        let (caller, incoming, mut recording) =
            (nobody(), Incoming { wants_text: true, ..Incoming::default() }, Recording::default());
        let mut call = self.begin(tool, &caller, &incoming);
        let limit = tool.paging.iter().map(|_| ("limit".into(), 1.into()));
        let valid = call.validate(Arguments::from_iter(limit)).unwrap();
        let permitted = call.authorize(valid).now_or_never().unwrap().unwrap();
        recording.answers.push((call.digest(&tool.route, &permitted.request), response));
        call.tape = Tape::Playing(&recording);
        let outcome = call.read(Confirmed(permitted, None)).now_or_never().unwrap();
        call.end(Some(outcome)).unwrap().envelope
    }
}
