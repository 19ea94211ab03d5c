//! Structs that are read from a map of named values.
//!
//! serde's derive would do the same, but every program would have to build it, and `syn` with it.

use serde::Deserialize;
use serde::de::{self, IntoDeserializer};

/// Implements `Deserialize` for a struct, from each field's name in the reply.
///
/// A value with `=> function` behind it is read as that function's argument, and converted by it.
/// Other names are passed over, since later servers add some. Only an `Option` may be missing.
/// A field behind a semicolon is not in the reply, and gets its default.
macro_rules! record {
    ($Type:ident { $($field:ident: $name:literal $(=> $convert:path)?),+ $(,)? $(; $unsent:ident)? }) => {
        impl<'de> serde::Deserialize<'de> for $Type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                struct Fields;

                impl<'de> serde::de::Visitor<'de> for Fields {
                    type Value = $Type;

                    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        f.write_str(concat!("struct ", stringify!($Type)))
                    }

                    fn visit_map<A>(self, mut map: A) -> std::result::Result<$Type, A::Error>
                    where
                        A: serde::de::MapAccess<'de>,
                    {
                        $(let mut $field = None;)+
                        while let Some(name) = map.next_key::<String>()? {
                            match &*name {
                                $($name => $field = Some(map.next_value()?),)+
                                _ => _ = map.next_value::<serde::de::IgnoredAny>()?,
                            }
                        }
                        $(
                            let $field = $crate::types::record::found::<_, A::Error>($field, $name)?;
                            $(let $field = $convert($field);)?
                        )+
                        Ok($Type { $($field,)+ $($unsent: Default::default())? })
                    }
                }

                from.deserialize_struct(stringify!($Type), &[$($name),+], Fields)
            }
        }
    };
}
pub(crate) use record;

/// A field's value. One that was not sent is `None` if its type allows that, and else an error.
pub(crate) fn found<'de, T: Deserialize<'de>, E: de::Error>(
    value: Option<T>,
    name: &'static str,
) -> Result<T, E> {
    match value {
        Some(value) => Ok(value),
        None => T::deserialize(().into_deserializer()).map_err(|_: E| E::missing_field(name)),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use resp_codec::{Decoder, from_frame};

    #[derive(Debug, PartialEq)]
    struct Lease {
        holder: String,
        left: Duration,
        renewals: Option<u32>,
    }

    record!(Lease { holder: "name", left: "left-ms" => Duration::from_millis, renewals: "renewals" });

    fn read(reply: &str) -> Result<Lease, String> {
        let (reply, mut decoder) = (reply.replace(' ', "\r\n"), Decoder::new());
        from_frame(decoder.decode(reply.as_bytes()).unwrap().unwrap()).map_err(|it| it.to_string())
    }

    fn lease(renewals: Option<u32>) -> Lease {
        Lease { holder: "ada".into(), left: Duration::from_millis(5), renewals }
    }

    #[test]
    fn fields_come_in_any_order_among_unknown_ones() {
        assert_eq!(read("%4 +renewals :2 +new *1 :1 +left-ms :5 +name +ada "), Ok(lease(Some(2))));
    }

    #[test]
    fn only_an_option_may_be_missing() {
        assert_eq!(read("*4 +name +ada +left-ms :5 "), Ok(lease(None)));
        let error = read("*2 +name +ada ").unwrap_err();
        assert!(error.contains("left-ms"), "{error}");
    }
}
