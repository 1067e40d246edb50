#include <zip.h>

#include <string>
#include <vector>

#include "documents/outline.h"
#include "documents/parsers/epub.h"
#include "documents/parsers/html.h"
#include "documents/parsers/markdown.h"
#include "documents/plain_text.h"
#include "target.h"
#include "text/utf8.h"

namespace myna::fuzz {
namespace {

// Mutations of a zip file only break its checksums, so the input's parts become the files of a sound one.
std::string epub_from(std::string_view input) {
  zip_source_t* memory = zip_source_buffer_create(nullptr, 0, 0, nullptr);
  zip_source_keep(memory);
  zip_t* zip = zip_open_from_source(memory, ZIP_TRUNCATE, nullptr);
  const auto add = [zip](const char* name, std::string_view bytes) {
    const zip_int64_t index = zip_file_add(zip, name, zip_source_buffer(zip, bytes.data(), bytes.size(), 0), 0);
    zip_set_file_compression(zip, index, ZIP_CM_STORE, 0);
  };
  add("META-INF/container.xml", R"(<container><rootfile full-path="p"/></container>)");
  for (const char* name : {"p", "n", "a", "b"}) add(name, take_part(input));
  if (!input.empty()) add("META-INF/encryption.xml", input);
  zip_close(zip);

  zip_stat_t status;
  zip_source_stat(memory, &status);
  std::string bytes(status.size, '\0');
  zip_source_open(memory);
  zip_source_read(memory, bytes.data(), bytes.size());
  zip_source_close(memory);
  zip_source_free(memory);
  return bytes;
}

void check_document(Document document) {
  settle_notes(document, /*keeps_notes=*/true);
  std::vector<std::string> titles{document.details.title, document.details.author};
  for (const Chapter& chapter : document.chapters) {
    check(!chapter.blocks.empty(), "a chapter has text");
    titles.push_back(chapter.title);
  }
  for (const std::string& title : titles) {
    check(is_valid_utf8(title) && title.size() <= 255 && title.find('\n') == std::string::npos, "a title fits an MP4");
  }
  check(is_valid_utf8(running_text(document)), "the text is UTF-8");
}

}  // namespace

void try_input(std::string_view input) {
  check_document(read_plain_text(valid_utf8(input)));
  succeeds([&] { check_document(read_html(input, "")); });
  succeeds([&] { check_document(read_markdown(input, "")); });
  succeeds([&] { check_document(read_epub(epub_from(input), "")); });
}

}  // namespace myna::fuzz
