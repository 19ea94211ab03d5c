//! Any serde value as one JSON string.

mod finite;

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use self::finite::Finite;
use crate::Arg;
use crate::declare::Slot;

/// A value that is stored as JSON: as an argument, as a reply, or as a field of either.
///
/// A float reads back exactly. A value with a NaN or an infinity is refused, since JSON has none.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// # let redis = resp_client::Client::connect(server.url()).await?;
/// use resp_client::Json;
///
/// redis.set("primes", Json([2, 3, 5])).await?;
/// let Json(primes): Json<Vec<u32>> = redis.get("primes").await?;
/// assert_eq!(primes, [2, 3, 5]);
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Json<T>(pub T);

impl<T: Serialize> Arg for Json<T> {
    fn write_arg(&self, slot: Slot<'_>) {
        match serde_json::to_vec(&Finite(&self.0)) {
            Ok(text) => slot.put_owned(text),
            Err(error) => slot.reject(format_args!("a value cannot be written as JSON: {error}")),
        }
    }
}

impl<T: Serialize> Serialize for Json<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = serde_json::to_string(&Finite(&self.0)).map_err(ser::Error::custom)?;
        serializer.serialize_str(&text)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Json<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(Text(PhantomData))
    }
}

struct Text<T>(PhantomData<T>);

impl<T: DeserializeOwned> de::Visitor<'_> for Text<T> {
    type Value = Json<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON text")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Json<T>, E> {
        self.visit_bytes(text.as_bytes())
    }

    fn visit_bytes<E: de::Error>(self, text: &[u8]) -> Result<Json<T>, E> {
        serde_json::from_slice(text).map(Json).map_err(|error| {
            // serde_json quotes the stored value ahead of what it expected.
            let message = error.to_string();
            let start = message.rfind(", expected ").map_or(0, |comma| comma + 2);
            E::custom(format_args!("unfit JSON: {}", &message[start..]))
        })
    }
}
