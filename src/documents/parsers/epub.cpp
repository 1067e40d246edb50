#include "documents/parsers/epub.h"

#include <libxml/uri.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <iterator>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "core/error.h"
#include "documents/outline.h"
#include "documents/parsers/encoding.h"
#include "documents/parsers/html.h"
#include "documents/parsers/zip_archive.h"
#include "formats/excerpt.h"
#include "text/lists.h"
#include "text/utf8.h"

namespace myna {
namespace {

namespace fs = std::filesystem;
using namespace markup;

constexpr std::size_t kMostPages = 10000;

// A place in the archive. Its path is only ever looked up there.
struct Target {
  std::string path, fragment;
};

std::string without_percent_signs(std::string_view address) {
  const std::unique_ptr<char, xmlFreeFunc> plain(xmlURIUnescapeString(std::string(address).c_str(), 0, nullptr),
                                                 xmlFree);
  return plain ? plain.get() : "";
}

// Where a link in the file `from` leads.
Target resolve(const std::string& from, std::string_view link) {
  const std::size_t hash = std::min(link.find('#'), link.size());
  const fs::path path =
      hash == 0 ? fs::path(from) : fs::path(from).parent_path() / without_percent_signs(link.substr(0, hash));
  return {path.lexically_normal().relative_path(), without_percent_signs(link.substr(std::min(hash + 1, link.size())))};
}

// An entry of the table of contents.
struct Signpost {
  std::string fragment, title;
};

using Signposts = std::map<std::string, std::vector<Signpost>>;  // By the path of their page.

class EpubReader {
 public:
  EpubReader(std::string_view bytes, std::string encoding)
      : archive_(bytes), encoding_(std::move(encoding)), package_path_(find_package()), package_(parse(package_path_)) {
    for (Node item : find_all(find_first(package_.top(), "manifest"), "item")) items_[attribute(item, "id")] = item;
  }

  Document read() {
    Document book{.details = read_details(), .chapters = {Chapter()}};
    Signposts signposts = read_contents();
    std::size_t text_bytes = 0;
    for (const auto& [path, is_linear] : reading_order()) {
      PageText page = read_page(parse(path).top());
      // Endnotes often lie outside the reading order, since a reader reaches them by their links.
      if (!is_linear)
        std::erase_if(page.blocks, [](const TextBlock& block) { return block.kind != TextBlock::Kind::note; });
      for (const TextBlock& block : page.blocks) text_bytes += sizeof(block) + block.text.size();
      require(text_bytes <= kMaxDocumentTextBytes, "has more than the limit of {} MiB of text",
              kMaxDocumentTextBytes >> 20);
      if (has_contents_ && is_linear) {
        add_page(book, std::move(page), signposts[path]);
      } else {
        std::ranges::move(page.blocks, std::back_inserter(book.chapters.back().blocks));
      }
    }
    return has_contents_ ? std::move(book) : divide_at_headings(book.details, std::move(book.chapters.back().blocks));
  }

 private:
  Tree parse(const std::string& path) {
    const std::string bytes = archive_.read(path);
    try {
      return Tree::from_xml(decode_markup(bytes, is_utf8_text(bytes) ? "" : encoding_));
    } catch (const EncodingError& error) {
      throw EncodingError(fmt::format("has a file, {}, that {}", excerpt(path), error.what()));
    } catch (const Error& error) {
      fail("has a file, {}, that {}", excerpt(path), error.what());
    }
  }

  // A book that was unpacked and zipped again often lies in a folder of the archive.
  std::string find_package() {
    constexpr const char* kContainer = "META-INF/container.xml";
    const std::string container = archive_.contains(kContainer) ? kContainer : archive_.path_named("container.xml");
    require(!container.empty(), "is a zip archive, but not an EPUB: it has no {}", kContainer);
    const fs::path root = fs::path(container).parent_path().parent_path();
    refuse_drm(root);
    const Tree tree = parse(container);
    return resolve(root / "mimetype", attribute(find_first(tree.top(), "rootfile"), "full-path")).path;
  }

  // Books without DRM may list encrypted files too: fonts, which two standard methods only obscure.
  void refuse_drm(const fs::path& root) {
    constexpr std::string_view kFontMethods = "http://www.idpf.org/2008/embedding http://ns.adobe.com/pdf/enc#RC";
    constexpr auto kSchemes =
        std::to_array<std::pair<const char*, const char*>>({{"META-INF/license.lcpl", "Readium LCP"},
                                                            {"META-INF/sinf.xml", "Apple FairPlay"},
                                                            {"META-INF/rights.xml", "Adobe ADEPT"}});
    const auto refuse = [](const char* scheme) { fail("is locked with DRM ({}), so its text cannot be read", scheme); };
    if (archive_.contains(root / "rights.xml") && find_first(parse(root / "rights.xml").top(), "kdrm")) refuse("Kobo");
    const std::string list = root / "META-INF/encryption.xml";
    if (!archive_.contains(list)) return;
    const Tree tree = parse(list);
    const auto is_for_fonts = [&](Node method) { return has_word(kFontMethods, attribute(method, "Algorithm")); };
    if (std::ranges::all_of(find_all(tree.top(), "EncryptionMethod"), is_for_fonts)) return;
    for (const auto& [file, scheme] : kSchemes) {
      if (archive_.contains(root / file)) refuse(scheme);
    }
    refuse("of an unknown kind");
  }

  // These two return null if the manifest has no such item.
  Node item_called(std::string_view id) const {
    const auto found = items_.find(id);
    return found == items_.end() ? nullptr : found->second;
  }

  Node item_with(std::string_view property) const {
    const auto found = std::ranges::find_if(
        items_, [property](const auto& item) { return has_word(attribute(item.second, "properties"), property); });
    return found == items_.end() ? nullptr : found->second;
  }

  // Empty unless the archive has the item's file.
  std::string path_if_present(Node item) const {
    const std::string path = resolve(package_path_, attribute(item, "href")).path;
    return item != nullptr && archive_.contains(path) ? path : "";
  }

  BookDetails read_details() {
    Node metadata = find_first(package_.top(), "metadata");
    Node cover = item_with("cover-image");
    std::map<std::string, std::string> roles;  // By "#" and a creator's id, as EPUB 3 gives them.
    for (Node meta : find_all(metadata, "meta")) {
      if (cover == nullptr && attribute(meta, "name") == "cover") cover = item_called(attribute(meta, "content"));
      if (attribute(meta, "property") != "role") continue;
      roles[std::string(attribute(meta, "refines"))] += text_in(meta) + ' ';
    }
    std::string authors;
    for (Node creator : find_all(metadata, "creator")) {
      const std::string role =
          roles[fmt::format("#{}", attribute(creator, "id"))] + std::string(attribute(creator, "role"));
      if (role.empty() || has_word(role, "aut")) authors += (authors.empty() ? "" : ", ") + text_in(creator);
    }
    const std::string cover_path = path_if_present(cover);
    return {.title = title_from(text_in(find_first(metadata, "title"))),
            .author = title_from(authors),
            .cover = cover_path.empty() ? "" : archive_.read(cover_path)};
  }

  // From EPUB 3's navigation document, or else EPUB 2's NCX.
  Signposts read_contents() {
    Signposts signposts;
    const auto add = [&](const std::string& from, std::string_view link, Node label) {
      Target target = resolve(from, link);
      signposts[target.path].push_back({std::move(target.fragment), title_from(text_in(label))});
    };
    if (const std::string path = path_if_present(item_with("nav")); !path.empty()) {
      const Tree tree = parse(path);
      const std::vector<Node> lists = find_all(tree.top(), "nav");
      const auto contents =
          std::ranges::find_if(lists, [](Node nav) { return has_word(attribute(nav, "type"), "toc"); });
      for (Node link : find_all(contents == lists.end() ? nullptr : *contents, "a")) {
        add(path, attribute(link, "href"), link);
      }
    }
    const std::string path = path_if_present(item_called(attribute(find_first(package_.top(), "spine"), "toc")));
    if (signposts.empty() && !path.empty()) {
      const Tree tree = parse(path);
      // NCX that is not well formed is parsed as HTML, whose names are in lower case.
      for (const char* name : {"navPoint", "navpoint"}) {
        for (Node point : find_all(tree.top(), name)) {
          add(path, attribute(find_first(point, "content"), "src"), find_first(point, "text"));
        }
      }
    }
    // A single entry, such as "Start", says nothing about chapters.
    has_contents_ = signposts.size() > 1 || (signposts.size() == 1 && signposts.begin()->second.size() > 1);
    return signposts;
  }

  // Each page's path, and whether it is linear.
  std::vector<std::pair<std::string, bool>> reading_order() const {
    const std::vector<Node> spine = find_all(find_first(package_.top(), "spine"), "itemref");
    require(!spine.empty(), "lists no pages in {}", excerpt(package_path_));
    require(spine.size() <= kMostPages, "has more than the limit of {} files of text", kMostPages);
    std::vector<std::pair<std::string, bool>> paths;
    std::set<Node> seen;
    for (Node reference : spine) {
      Node item = item_called(attribute(reference, "idref"));
      const bool is_linear = attribute(reference, "linear") != "no";
      if (!is_linear && item == nullptr) continue;
      require(item != nullptr, "lists a page, {}, that is not in its manifest", excerpt(attribute(reference, "idref")));
      const bool is_text = !attribute(item, "media-type").starts_with("image/");
      if (is_text && !has_word(attribute(item, "properties"), "nav") && seen.insert(item).second) {
        paths.emplace_back(resolve(package_path_, attribute(item, "href")).path, is_linear);
      }
    }
    return paths;
  }

  // Text goes on with the chapter before it until an entry points at it. Of several entries at one place, such as a
  // part and its first chapter, the last names it.
  static void add_page(Document& book, PageText page, const std::vector<Signpost>& signposts) {
    std::map<std::size_t, std::string> starts;
    for (const auto& [fragment, title] : signposts) {
      const auto anchor = page.anchors.find(fragment);
      if (anchor != page.anchors.end()) {
        starts[anchor->second] = title;
      } else if (fragment.empty() || !starts.contains(0)) {
        starts[0] = title;
      }
    }
    for (std::size_t at = 0; at <= page.blocks.size(); ++at) {
      if (starts.contains(at)) book.chapters.push_back({.title = starts[at]});
      if (at < page.blocks.size()) book.chapters.back().blocks.push_back(std::move(page.blocks[at]));
    }
  }

  ZipArchive archive_;
  std::string encoding_;
  std::string package_path_;
  Tree package_;
  std::map<std::string_view, Node> items_;  // The manifest, by id.
  bool has_contents_ = false;
};

}  // namespace

Document read_epub(std::string_view bytes, const std::string& encoding) { return EpubReader(bytes, encoding).read(); }

}  // namespace myna
