//! Groups files into lanes. The files of a lane are read one after another, and lanes side by side.
//!
//! All files of a collection are in one lane, so that its chunks keep their order. So are the
//! members of a compressed tar file, which share a decoder.

use std::collections::{BTreeMap, HashMap};

use crate::source::part::InputFile;

/// The lanes of the `wanted` files. The largest goes first, so that small ones fill the gaps.
pub fn group(
    files: &[InputFile],
    wanted: &[usize],
    collection_of_part: &[Option<usize>],
) -> Vec<Vec<usize>> {
    // Each file points to an earlier one of its lane, or to itself if it is the first.
    let mut leader: Vec<usize> = (0..files.len()).collect();
    let first_of = |leader: &[usize], mut file: usize| {
        while leader[file] != file {
            file = leader[file];
        }
        file
    };

    let mut first_file = HashMap::new();
    for (at, &file) in wanted.iter().enumerate() {
        let mut companions = Vec::new();
        for collection in collection_of_part[files[file].parts.clone()]
            .iter()
            .flatten()
        {
            companions.push(*first_file.entry(collection).or_insert(file));
        }
        if at > 0
            && files[file]
                .range
                .shares_decoder(&files[wanted[at - 1]].range)
        {
            companions.push(wanted[at - 1]);
        }
        for companion in companions {
            let own = first_of(&leader, file);
            let other = first_of(&leader, companion);
            leader[own.max(other)] = own.min(other);
        }
    }
    let mut lanes = BTreeMap::<usize, Vec<usize>>::new();
    for &file in wanted {
        lanes.entry(first_of(&leader, file)).or_default().push(file);
    }
    let mut lanes: Vec<Vec<usize>> = lanes.into_values().collect();
    lanes.sort_by_cached_key(|lane| {
        std::cmp::Reverse(lane.iter().map(|file| files[*file].range.len).sum::<u64>())
    });
    lanes
}
