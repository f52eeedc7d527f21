//! Makes the request for a next page from the link that the API gave.

use url::{Url, form_urlencoded};

use crate::contract::{Location, Place};

/// Takes over the link's query, but for the places that the server fills: a link cannot undo a binding.
pub fn follow_link(url: &mut Url, link_query: &str, reserved: &[Place]) {
    let mut taken = Vec::from_iter(form_urlencoded::parse(link_query.as_bytes()));
    taken.retain(|(key, _)| !reserved.iter().any(|place| is_key_of(place, key)));

    let is_replaced =
        |pair: &str| form_urlencoded::parse(pair.as_bytes()).any(|(own, _)| taken.iter().any(|(key, _)| *key == own));
    let own_pairs = url.query().into_iter().flat_map(|query| query.split('&'));
    let kept = Vec::from_iter(own_pairs.filter(|pair| !is_replaced(pair)));

    let query = form_urlencoded::Serializer::new(kept.join("&")).extend_pairs(&taken).finish();
    url.set_query(if query.is_empty() { None } else { Some(&query) });
}

/// Whether a server may read the key as this query parameter: `Team`, `team[]` and `team[0]` are all `team`.
fn is_key_of(place: &Place, key: &str) -> bool {
    let Place::Parameter(Location::Query, name) = place else { return false };
    let stem = |name: &str| name.trim_end_matches("[]").to_lowercase();
    let (key, name) = (stem(key), stem(name));
    key == name || key.starts_with(&format!("{name}["))
}
