#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod decoder;
mod display;
mod double;
mod encoder;
mod error;
mod frame;
#[cfg(feature = "tokio-util")]
mod framed;
#[cfg(feature = "arbitrary")]
mod generate;
mod limits;
mod quoting;
mod request;
#[cfg(feature = "serde")]
mod serde_support;
mod shortcut;
mod tape;
mod token;
mod tree;
mod value;

pub use decoder::Decoder;
pub use double::DoubleText;
pub use encoder::{Encoder, Output, Protocol};
pub use error::{Error, ErrorKind};
pub use frame::{Elements, Frame, Kind, OwnedFrame, Pairs};
#[cfg(feature = "tokio-util")]
pub use framed::{ClientCodec, ServerCodec};
pub use limits::Limits;
pub use quoting::{Quoted, split_line};
pub use request::{Arguments, Request, RequestDecoder};
#[cfg(feature = "serde")]
pub use serde_support::{
    DeserializeError, SerializeError, from_frame, from_frame_lenient, from_script_frame,
    from_value, to_value,
};
pub use token::Token;
pub use value::Value;
