//! A vector set, with the graph that Redis searches it by.
//!
//! ```text
//! value    | dimensions | count | quantization + (M << 8) | flags | input dimensions, matrix | member ... |
//! member   | name | attributes | vector | n | n numbers: its node |
//! node     | id | top layer + (1 << 24) | layer ... | length + (range << 32), as floats |
//! layer    | links | room for links | id ... | the farthest link's place + (its distance << 32) |
//! ```
//!
//! The matrix and the attributes are there if their flags are. Reading passes over the links.

use crate::rdb::error::Result;
use crate::rdb::input::Input;
use crate::rdb::output::Output;
use crate::structures::counted::Counted;
use crate::types::vector_set::{
    Encoded, LINKS, MAX_DIMENSIONS, Projection, Quantization, Scale, Shape, VectorSet, graph,
};
use crate::types::{Collection, NewValue, Stored};

pub(super) const NAME: &str = "vectorset";

/// By their numbers.
const QUANTIZATIONS: [Quantization; 3] =
    [Quantization::None, Quantization::Int8, Quantization::Binary];
const HAS_PROJECTION: u64 = 1;
const HAS_ATTRIBUTES: u64 = 2;
/// Of a node that is in the lowest layer only.
const NODE_VERSION: u64 = 1 << 24;

pub(in crate::rdb) fn write(output: &mut Output, set: &VectorSet) {
    let Shape { dimensions, quantization, links, ref projection } = *set.shape();
    let (has_attributes, number) = (
        set.with_attributes() > 0,
        QUANTIZATIONS.iter().take_while(|&&it| it != quantization).count(),
    );
    let flags = u64::from(projection.is_some()) * HAS_PROJECTION
        + u64::from(has_attributes) * HAS_ATTRIBUTES;
    output.module_value(NAME, 0, |output| {
        output.unsigned_fields(&[
            dimensions as u64,
            set.len() as u64,
            (number | links << 8) as u64,
            flags,
        ]);
        if let Some(Projection { input_dimensions, matrix }) = projection {
            output.unsigned_fields(&[*input_dimensions as u64]);
            output.string_field(&Vec::from_iter(matrix.iter().flat_map(|it| it.to_le_bytes())));
        }
        for (position, (member, links)) in set.members().iter().zip(graph::links(set)).enumerate() {
            output.string_field(&member.name);
            if has_attributes {
                output.string_field(member.attributes.as_deref().unwrap_or_default());
            }
            output.string_field(set.vector(position).code);
            let node = node(set, position, &links);
            output.unsigned_fields(&[node.len() as u64]);
            output.unsigned_fields(&node);
        }
    });
}

fn node(set: &VectorSet, position: usize, links: &[usize]) -> Vec<u64> {
    let (vector, id) = (set.vector(position), |position: usize| position as u64 + 1);
    let pair = |low: u32, high: f32| u64::from(low) | u64::from(high.to_bits()) << 32;
    let farthest = links.iter().map(|&other| set.neighbour(vector, other)).zip(0..).max();
    let mut node =
        vec![id(position), NODE_VERSION, links.len() as u64, 2 * set.shape().links as u64];
    node.extend(links.iter().copied().map(id));
    node.push(farthest.map_or(0, |(neighbour, place)| pair(place, neighbour.distance())));
    node.push(pair(vector.scale.length.to_bits(), vector.scale.range));
    node
}

pub(super) fn read(input: &mut Input<'_>, version: u64) -> Result<Option<NewValue<'static>>> {
    input.require(version == 0, "this version of a vector set's layout is not supported")?;
    let (dimensions, count) = (read_dimensions(input)?, input.unsigned_field()?);
    let (config, flags) = (input.unsigned_field()?, input.unsigned_field()?);
    let (quantization, links) = (QUANTIZATIONS.get(config as usize % 256), (config >> 8) as i64);
    let quantization = *quantization
        .filter(|_| LINKS.contains(&links))
        .ok_or_else(|| input.error("a vector set's options are corrupt"))?;
    let projection =
        (flags & HAS_PROJECTION != 0).then(|| read_projection(input, dimensions)).transpose()?;
    let mut set = VectorSet::with_shape(Shape {
        dimensions,
        quantization,
        links: links as usize,
        projection,
    });
    for _ in 0..count {
        let name = input.string_field()?;
        let attributes = (flags & HAS_ATTRIBUTES != 0).then(|| input.string_field()).transpose()?;
        let code = input.string_field()?;
        input.require(code.len() == set.stride(), "a vector has the wrong length")?;
        let last = (0..input.unsigned_field()?).try_fold(0, |_, _| input.unsigned_field())?;
        // Redis leaves the range unset where it has no use.
        let range = if quantization == Quantization::Int8 {
            f32::from_bits((last >> 32) as u32)
        } else {
            0.0
        };
        let scale = Scale { length: f32::from_bits(last as u32), range };
        let (position, is_new) = set.insert(&name, Encoded { code: &code, scale });
        input.require(is_new, "a vector set has a member twice")?;
        set.set_attributes(position, attributes.as_deref().filter(|text| !text.is_empty()));
    }
    Ok((count > 0).then(|| set.into_value()))
}

fn read_dimensions(input: &mut Input<'_>) -> Result<usize> {
    let dimensions = usize::try_from(input.unsigned_field()?).unwrap_or(0);
    input.require(
        (1..=MAX_DIMENSIONS).contains(&dimensions),
        "a vector set's dimensions are out of range",
    )?;
    Ok(dimensions)
}

fn read_projection(input: &mut Input<'_>, dimensions: usize) -> Result<Projection> {
    let (input_dimensions, bytes) = (read_dimensions(input)?, input.string_field()?);
    let is_whole = bytes.len() as u64 == 4 * input_dimensions as u64 * dimensions as u64;
    input.require(is_whole, "a vector set's projection has the wrong size")?;
    let matrix =
        Counted::new(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect());
    Ok(Projection { input_dimensions, matrix })
}
