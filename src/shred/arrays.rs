//! The walk through an array: its elements become rows, the nodes of a tree, or a pair of cells.

use super::program::{Dispatch, SlowPath};
use super::walk::Walker;
use crate::document::{Kind, Malformed, Run, Value, tag};
use crate::mapping::Path;
use crate::plan::{ArrayRoute, CellId, Empty, Reason, TreeRoute};

/// The nodes of one tree, as they are given their rows.
struct TreeNodes<'w, 'r> {
    route: &'r TreeRoute,
    element: &'w Dispatch<'w>,
    first_row: u32,
    count: u32,
}

impl<'w> Walker<'w> {
    #[inline(never)]
    pub(super) fn array(
        &mut self,
        node: &'w SlowPath,
        route: &ArrayRoute,
        value: Value,
        row: u32,
    ) -> Result<(), Malformed> {
        match (route, &node.element) {
            (
                ArrayRoute::Rows {
                    empty: Empty::Never,
                    ..
                }
                | ArrayRoute::Children(Empty::Never),
                _,
            ) if value.is_empty() => self.overflow(&node.path, value, Reason::Unmapped),
            (
                ArrayRoute::Rows {
                    rows,
                    empty,
                    tree: Some(tree),
                    ..
                },
                Some(element),
            ) => {
                let mut nodes = TreeNodes {
                    route: tree,
                    element,
                    first_row: self.row_sets[*rows].len,
                    count: 0,
                };
                self.nodes(&mut nodes, value, None, 0)?;
                self.put_length(*empty, value, row);
                self.end_rows(*rows, nodes.count, Empty::Implied, row);
            }
            (ArrayRoute::Children(empty), _) => self.put_length(*empty, value, row),
            (
                ArrayRoute::Rows {
                    rows,
                    empty,
                    is_array,
                    ..
                },
                Some(element),
            ) => {
                if let Some(cell) = is_array {
                    self.cells[*cell].put(row, &[1]);
                }
                let first = self.row_sets[*rows].len;
                let level = self.positions.len();
                let (mut cursor, mut len) = (value.elements(), 0);
                if let Some(run) = Run::of(value)
                    && let Some(cell) = element.cell_for_scalar(run.tag)
                {
                    (cursor, len) = run.copy(&mut self.cells[cell].data);
                    self.cells[cell].mark_all(first..first + len);
                }
                self.positions.push(0);
                while let Some(tag) = cursor.tag() {
                    cursor.skip_index()?;
                    if element.has_tables {
                        self.positions[level] = len;
                    }
                    self.value(element, tag, &mut cursor, first + len)?;
                    len += 1;
                }
                self.positions.pop();
                self.end_rows(*rows, len, *empty, row);
            }
            (ArrayRoute::Pair(cells), _) => self.pair(*cells, &node.path, value, row)?,
            (ArrayRoute::Count(cell), _) if value.is_empty() => {
                self.cells[*cell].put(row, &0u32.to_le_bytes())
            }
            _ => self.overflow(&node.path, value, Reason::Unmapped),
        }
        Ok(())
    }

    /// Gives rows to the elements of one array of a tree, each followed by those below it.
    fn nodes(
        &mut self,
        tree: &mut TreeNodes<'w, '_>,
        array: Value,
        parent: Option<u32>,
        depth: u32,
    ) -> Result<(), Malformed> {
        let route = tree.route;
        let (mut cursor, mut position) = (array.elements(), 0u32);
        while let Some(tag) = cursor.tag() {
            cursor.skip_index()?;
            let (number, row) = (tree.count, tree.first_row + tree.count);
            tree.count += 1;
            if let Some(parent) = parent {
                self.cells[route.parent].put(row, &parent.to_le_bytes());
            }
            self.cells[route.depth].put(row, &depth.to_le_bytes());
            self.cells[route.position].put(row, &position.to_le_bytes());

            // A cell takes its rows in order, so the children wait until all fields are written.
            let element = cursor.clone().value(tag)?;
            self.positions.push(number);
            self.value(tree.element, tag, &mut cursor, row)?;
            self.positions.pop();
            if tag == tag::DOCUMENT
                && let Some(children) = element.get(&route.key.0)?
                && children.tag == tag::ARRAY
            {
                self.nodes(tree, children, Some(number), depth + 1)?;
            }
            position += 1;
        }
        Ok(())
    }

    fn put_length(&mut self, empty: Empty, array: Value, row: u32) {
        if let Empty::Count(cell) = empty {
            self.cells[cell].put(row, &(array.elements().count() as u32).to_le_bytes());
        }
    }

    fn pair(
        &mut self,
        cells: [CellId; 2],
        path: &'w Path,
        value: Value,
        row: u32,
    ) -> Result<(), Malformed> {
        let mut elements = value.elements();
        let takes = |cell: CellId, number| {
            self.program.shredding.cells[cell]
                .from
                .has(Kind::of(number, None))
        };
        match [
            elements.next().transpose()?,
            elements.next().transpose()?,
            elements.next().transpose()?,
        ] {
            [Some((_, first)), Some((_, second)), None]
                if takes(cells[0], first) && takes(cells[1], second) =>
            {
                self.cell(cells[0], path, first, Kind::of(first, None), row)?;
                self.cell(cells[1], path, second, Kind::of(second, None), row)?;
            }
            _ => self.overflow(path, value, Reason::Unmapped),
        }
        Ok(())
    }
}
