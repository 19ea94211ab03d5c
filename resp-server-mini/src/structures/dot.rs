//! The dot product of two vectors of signed bytes, on which a search spends nearly all of its time.

#[inline]
pub(crate) fn byte_product(a: &[u8], b: &[u8]) -> i32 {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { with_avx2(a, b) };
    }
    plainly(a, b)
}

#[inline]
fn plainly(a: &[u8], b: &[u8]) -> i32 {
    a.iter().zip(b).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed())).sum()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn with_avx2(a: &[u8], b: &[u8]) -> i32 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    let [(a_blocks, a_rest), (b_blocks, b_rest)] = [a.as_chunks::<16>(), b.as_chunks()];
    let mut sums = _mm256_setzero_si256();
    for (&a, &b) in a_blocks.iter().zip(b_blocks) {
        // SAFETY: any 16 bytes are a valid register.
        let [a, b] = unsafe { transmute::<[[u8; 16]; 2], [__m128i; 2]>([a, b]) };
        let products = _mm256_madd_epi16(_mm256_cvtepi8_epi16(a), _mm256_cvtepi8_epi16(b));
        sums = _mm256_add_epi32(sums, products);
    }
    // SAFETY: the register holds eight `i32`s.
    let sums = unsafe { transmute::<__m256i, [i32; 8]>(sums) };
    sums.into_iter().sum::<i32>() + plainly(a_rest, b_rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_gives_the_plain_product() {
        let mut rng = fastrand::Rng::with_seed(6);
        for len in 0..100 {
            let [a, b] = [(); 2].map(|()| Vec::from_iter((0..len).map(|_| rng.u8(..))));
            assert_eq!(byte_product(&a, &b), plainly(&a, &b));
        }
        assert_eq!(byte_product(&[0x80; 65_536], &[0x80; 65_536]), 1 << 30);
    }
}
