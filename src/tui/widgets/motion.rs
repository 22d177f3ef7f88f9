//! Cursor movements, shared by lists and scrollable text.

/// A movement of a cursor or a scroll offset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Motion {
    Up,
    Down,
    PageUp,
    PageDown,
    Top,
    Bottom,
}

impl Motion {
    /// Returns the index that the motion reaches from `index`, at most `max_index`.
    pub fn apply(self, index: usize, max_index: usize, page_height: u16) -> usize {
        // Consecutive pages overlap by one line.
        let page_step = usize::from(page_height).saturating_sub(1).max(1);
        let target = match self {
            Self::Up => index.saturating_sub(1),
            Self::Down => index.saturating_add(1),
            Self::PageUp => index.saturating_sub(page_step),
            Self::PageDown => index.saturating_add(page_step),
            Self::Top => 0,
            Self::Bottom => max_index,
        };
        target.min(max_index)
    }
}
