//! File URIs as RFC 8089 has them, to paths and back.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::path::{Path, PathBuf};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// Any other scheme gives a path that still has the document's name and extension.
pub fn path(uri: &str) -> PathBuf {
    let uri = uri.split(['?', '#']).next().unwrap_or_default();
    let path = match uri.split_once(':') {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => without_local_host(rest),
        _ => uri,
    };
    let path = percent_decode_str(path).decode_utf8_lossy();
    let has_drive = cfg!(windows) && matches!(path.as_bytes(), [b'/', _, b':', ..]);
    path[usize::from(has_drive)..].into()
}

fn without_local_host(rest: &str) -> &str {
    let Some(named) = rest.strip_prefix("//") else { return rest };
    let (host, path) = named.split_at(named.find('/').unwrap_or(named.len()));
    if host.is_empty() || host.eq_ignore_ascii_case("localhost") { path } else { rest }
}

/// Editors tell documents apart by their URIs, so `.` and `..` are resolved.
pub fn of(path: &Path) -> String {
    let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    let start = if path.starts_with("//") { "file://" } else { "file:///" };
    format!("{start}{}", utf8_percent_encode(&segments.join("/"), ESCAPED))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_local_file_gives_its_path() {
        for start in ["file://", "file:", "file://localhost", "FILE://LocalHost"] {
            assert_eq!(path(&format!("{start}/a%20b/caf%C3%A9%2Em?x.y#L3")), Path::new("/a b/café.m"));
        }
        assert_eq!(path("file://server/share/a.m"), Path::new("//server/share/a.m"));
        assert_eq!(path("git:/a/b.cub?ref=main").extension().unwrap(), "cub");
    }

    #[test]
    fn a_path_gives_one_uri() {
        assert_eq!(of(Path::new("/a b/c/.././d#.pml")), "file:///a%20b/d%23.pml");
        assert_eq!(of(Path::new("//server/share/a.m")), "file://server/share/a.m");
    }
}
