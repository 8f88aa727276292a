//! What the sampler measured in an ordinary build.

use std::ops::AddAssign;

use foldhash::HashMap;
use index_vec::IndexVec;
use thunkscope_formats::Samples;
use thunkscope_formats::samples::{Allocation, Frame, FrameId, NodeId, Object, ObjectId, Resolution};

use super::files::FileId;
use super::quantity::{Certainty, Quantity, Scale, Unit};

index_vec::define_index_type! { pub struct SamplesId = u32; }

#[derive(Debug)]
pub struct SampledProfile {
    pub id: SamplesId,
    pub file: FileId,
    pub samples: Samples,
    pub alloc: Estimate,
    pub alloc_scale: Scale,
    pub nanoseconds: u64,
    pub time_scale: Scale,
    resolution: Resolution,
    /// For each stack, its innermost frame in the program's own code, and the innermost of those with a span.
    own_frames: IndexVec<NodeId, OwnFrames>,
    /// By the address that a `-hi` band is labelled with.
    bands: HashMap<u64, ObjectId>,
}

#[derive(Debug, Clone, Copy, Default)]
struct OwnFrames {
    innermost: Option<FrameId>,
    placed: Option<FrameId>,
}

/// A sum of samples of allocation.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Estimate {
    pub bytes: u64,
    pub objects: u64,
    pub samples: u64,
    variance: f64,
    /// The bytes that a typical sample stands for.
    resolution: f64,
}

impl Estimate {
    fn new(allocation: &Allocation, resolution: Resolution) -> Self {
        Self {
            bytes: allocation.bytes,
            objects: allocation.objects,
            samples: allocation.samples,
            variance: allocation.variance,
            resolution: resolution.0,
        }
    }

    /// Its error is that of a 95% interval.
    pub fn quantity(self) -> Quantity {
        let standard_error = Resolution(self.resolution).standard_error(self.variance);
        Quantity {
            value: self.bytes,
            unit: Unit::Allocated,
            certainty: Certainty::Sampled,
            error: (1.96 * standard_error).ceil() as u64,
        }
    }
}

impl AddAssign for Estimate {
    fn add_assign(&mut self, other: Self) {
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.objects = self.objects.saturating_add(other.objects);
        self.samples = self.samples.saturating_add(other.samples);
        self.variance += other.variance;
        self.resolution = self.resolution.max(other.resolution);
    }
}

impl std::iter::Sum for Estimate {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        for part in parts {
            sum += part;
        }
        sum
    }
}

impl SampledProfile {
    pub(super) fn new(id: SamplesId, file: FileId, samples: Samples) -> Self {
        let resolution = samples.resolution();
        let alloc = samples
            .allocations
            .iter()
            .map(|own| Estimate::new(own, resolution))
            .sum();
        let nanoseconds = samples.times.iter().map(|time| time.nanoseconds).sum();
        let time_samples = samples.times.iter().map(|time| time.samples).sum();
        let mut own_frames = IndexVec::<NodeId, OwnFrames>::new();
        for node in &samples.stacks {
            let mut own = node.parent.map(|parent| own_frames[parent]).unwrap_or_default();
            let frame = &samples.frames[node.frame];
            if frame.is_own {
                own.innermost = Some(node.frame);
            }
            if is_placed(frame) {
                own.placed = Some(node.frame);
            }
            own_frames.push(own);
        }
        Self {
            id,
            file,
            alloc,
            resolution,
            alloc_scale: sampled(Unit::Allocated, resolution.0 as u64),
            nanoseconds,
            time_scale: sampled(Unit::Time, nanoseconds / u64::max(time_samples, 1)),
            own_frames,
            bands: samples.bands.iter().map(|band| (band.address, band.object)).collect(),
            samples,
        }
    }

    pub fn estimate(&self, allocation: &Allocation) -> Estimate {
        Estimate::new(allocation, self.resolution)
    }

    pub fn frame(&self, id: FrameId) -> &Frame {
        &self.samples.frames[id]
    }

    /// Whether the binary told where in the source any of its code is.
    pub fn has_places(&self) -> bool {
        self.samples.frames.iter().any(is_placed)
    }

    pub fn innermost_own_frame(&self, stack: NodeId) -> Option<FrameId> {
        self.own_frames[stack].innermost
    }

    /// Where in the program a stack is: its innermost span, or else its innermost function.
    pub fn place_of_stack(&self, stack: NodeId) -> Option<FrameId> {
        let own = self.own_frames[stack];
        own.placed.or(own.innermost)
    }

    /// The expression that builds the object, if that is the program's, or else the place of the stack.
    pub fn place_of(&self, allocation: &Allocation) -> Option<FrameId> {
        let of_object = self.samples.objects[allocation.object].frame;
        of_object
            .filter(|&frame| is_placed(self.frame(frame)))
            .or(self.place_of_stack(allocation.stack))
    }

    /// If the stack ends in a library: the function that the program called there or, on a stack
    /// without the program, the innermost. The runtime's code counts as its caller's.
    pub fn library_function(&self, stack: NodeId) -> Option<&Frame> {
        let frames = self.samples.frames_of(stack).map(|id| self.frame(id));
        let foreign = frames.take_while(|frame| !frame.is_own);
        let mut functions = foreign.filter(|frame| frame.role.is_haskell_code());
        match self.innermost_own_frame(stack) {
            Some(_) => functions.last(),
            None => functions.next(),
        }
    }

    /// What a band of the same execution's `-hi` profile holds.
    pub fn band(&self, label: &str) -> Option<&Object> {
        let address = u64::from_str_radix(label.strip_prefix("0x")?, 16).ok()?;
        self.bands.get(&address).map(|&object| &self.samples.objects[object])
    }

    /// The most that the process held in memory.
    pub fn peak_resident(&self) -> Option<u64> {
        self.samples.resident.iter().map(|point| point.bytes).max()
    }
}

fn is_placed(frame: &Frame) -> bool {
    frame.is_own && frame.span.is_some()
}

fn sampled(unit: Unit, resolution: u64) -> Scale {
    Scale {
        certainty: Certainty::Sampled,
        resolution,
        ..Scale::exact(unit)
    }
}

pub const UNNAMED_CODE: &str = "code without a symbol";

/// A frame's function, or its module if no more is sure.
pub fn function_name(frame: &Frame) -> &str {
    [&frame.name, &frame.module]
        .into_iter()
        .find(|name| !name.is_empty())
        .map_or(UNNAMED_CODE, String::as_str)
}
