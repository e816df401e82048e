//! The host's memory behind the requests that a component has begun and not sent. Beginning one
//! needs no grant, so it counts against the instance's own limit.

use std::any::Any;

use http::HeaderMap;
use wasmtime_wasi_http::FieldMap;
use wasmtime_wasi_http::p2::types::{HostOutgoingRequest, HostOutgoingResponse};
use wasmtime_wasi_http::p2::{
    DEFAULT_OUTGOING_BODY_BUFFER_CHUNKS, DEFAULT_OUTGOING_BODY_CHUNK_SIZE,
};

use crate::capabilities::Sandbox;

/// An open body counts as full, since the host does not hear of writes to it.
const BODY_SIZE: usize =
    (DEFAULT_OUTGOING_BODY_BUFFER_CHUNKS + 1) * DEFAULT_OUTGOING_BODY_CHUNK_SIZE;

/// What a map takes for a header, besides its text.
const HEADER_OVERHEAD: usize = 128;

impl Sandbox {
    pub fn size_of_unsent_requests(&mut self) -> u64 {
        self.wasi.table.iter_mut().filter_map(|handle| size_of(handle)).sum::<usize>() as u64
    }
}

fn size_of(handle: &dyn Any) -> Option<usize> {
    let message = |headers, has_body| size_of_headers(headers) + usize::from(has_body) * BODY_SIZE;
    if let Some(request) = handle.downcast_ref::<HostOutgoingRequest>() {
        let target = request.authority.iter().chain(&request.path_with_query).map(String::len);
        return Some(target.sum::<usize>() + message(&request.headers, request.body.is_some()));
    }
    if let Some(response) = handle.downcast_ref::<HostOutgoingResponse>() {
        return Some(message(&response.headers, response.body.is_some()));
    }
    handle.downcast_ref::<FieldMap>().map(|fields| size_of_headers(fields))
}

pub fn size_of_headers(headers: &HeaderMap) -> usize {
    headers.iter().map(|(name, value)| HEADER_OVERHEAD + name.as_str().len() + value.len()).sum()
}
