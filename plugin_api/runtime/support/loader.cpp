#include "support/loader.hpp"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include <ackline/sdk/config.hpp>
#include <ackline/sdk/host.hpp>
#include <boost/dll/shared_library.hpp>
#include <boost/json/serialize.hpp>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <mutex>

#include "support/file_descriptor.hpp"
#include "support/sha256.hpp"
#include "support/signals.hpp"

namespace ackline::runtime {
namespace {

using sdk::fail;

constexpr const char* entry_name = "ackline_plugin_entry";

// Mapping a file that is still being copied would kill the host with SIGBUS.
void check_whole_elf(std::string_view bytes, const std::string& path) {
  Elf64_Ehdr header{};
  if (bytes.size() < sizeof header || !bytes.starts_with(ELFMAG)) {
    fail(ACKLINE_FAILED_PRECONDITION, path, " is not a shared object");
  }
  std::memcpy(&header, bytes.data(), sizeof header);
  const std::size_t sections_size = std::size_t{header.e_shnum} * header.e_shentsize;
  if (header.e_shoff > bytes.size() || sections_size > bytes.size() - header.e_shoff) {
    fail(ACKLINE_FAILED_PRECONDITION, path, " is cut short; is it still being copied?");
  }
}

// Checks the copy and hashes it. Its megabytes stay off the heap, where each worker's arena would
// keep them.
std::string content_of(const FileDescriptor& copy, const std::string& path) {
  const auto size =
      static_cast<std::size_t>(checked(lseek(copy.get(), 0, SEEK_END), "read " + path));
  const auto unmap = [size](void* start) { munmap(start, size); };
  const std::unique_ptr<void, decltype(unmap)> start(
      mmap(nullptr, size, PROT_READ, MAP_SHARED, copy.get(), 0), unmap);
  if (size != 0 && start.get() == MAP_FAILED) checked(-1, "read " + path);
  const std::string_view bytes(static_cast<const char*>(start.get()), size);
  check_whole_elf(bytes, path);
  return sha256_hex(bytes);
}

// A core dump names the copy, which is gone by then, so this is the way to the plugin's symbols.
void log_mapping(const sdk::Host& host, const std::string& path, const std::string& sha256,
                 const boost::dll::shared_library& library) {
  link_map* map = nullptr;
  if (dlinfo(library.native(), RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return;
  std::array<char, 16> digits{};
  const char* const end = std::to_chars(digits.begin(), digits.end(), map->l_addr, 16).ptr;
  host.log(ACKLINE_LOG_INFO, "loaded a copy of ", path, " (sha256 ", sha256,
           "); for its symbols in gdb: add-symbol-file ", path, " -o 0x",
           std::string_view(digits.data(), end));
}

// A private copy, so that overwriting the file harms nothing. It is never unmapped, since threads
// of a plugin's libraries may outlive it, and so identical content is mapped only once.
const boost::dll::shared_library& map_copy(const std::string& path, const sdk::Host& host) {
  static std::mutex mutex;
  static auto& by_content = *new std::map<std::string, boost::dll::shared_library>;
  const std::string what = "make a private copy of " + path;
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC), what);
  FileDescriptor copy(memfd_create(std::filesystem::path(path).filename().c_str(), MFD_CLOEXEC),
                      what);
  while (checked(sendfile(copy.get(), file.get(), nullptr, INT32_MAX), what) != 0) {
  }
  const std::string content = content_of(copy, path);
  const std::scoped_lock lock(mutex);
  const auto mapped = by_content.find(content);
  if (mapped != by_content.end()) return mapped->second;
  try {
    // By process id, not "self", or a debugger would open a descriptor of its own. The id is the
    // one that /proc knows us by, which in a PID namespace need not be getpid's.
    boost::dll::shared_library library(
        std::filesystem::canonical("/proc/self/fd") / std::to_string(copy.get()),
        boost::dll::load_mode::rtld_now);
    log_mapping(host, path, content, library);
    copy.release();  // Were its number reused, the dynamic linker would take a new file for this.
    return by_content.emplace(content, std::move(library)).first->second;
  } catch (const std::system_error& error) {
    fail(ACKLINE_FAILED_PRECONDITION, "cannot load ", path, ": ", error.what());
  }
}

// Each table is its size, perhaps flags, and then functions from create on.
template <class Api>
void check_api(const void* table, const std::string& path) {
  const auto* api = static_cast<const Api*>(table);
  if (api == nullptr || api->struct_size < sdk::least_size<Api>) {
    fail(ACKLINE_FAILED_PRECONDITION, path, " has a function table shorter than ABI 1.0's");
  }
  for (std::size_t at = offsetof(Api, create); at < sdk::least_size<Api>;
       at += sizeof(void (*)())) {
    void (*function)() = nullptr;
    std::memcpy(&function, static_cast<const char*>(table) + at, sizeof function);
    if (function == nullptr)
      fail(ACKLINE_FAILED_PRECONDITION, path, " has a null function in its table");
  }
}

const ackline_plugin& describe(const std::string& path, const sdk::Host& host) {
  const SignalsBlocked blocked;
  const boost::dll::shared_library& library = map_copy(path, host);
  if (!library.has(entry_name))
    fail(ACKLINE_FAILED_PRECONDITION, path, " is not an Ackline plugin: it has no ", entry_name);
  const ackline_plugin* const plugin = library.get<const ackline_plugin*()>(entry_name)();
  if (plugin == nullptr) fail(ACKLINE_FAILED_PRECONDITION, path, " gave no description of itself");
  if (plugin->abi_major != ACKLINE_ABI_MAJOR) {
    fail(ACKLINE_FAILED_PRECONDITION, path, " was built for ABI major version ", plugin->abi_major,
         ", but this runtime has ", ACKLINE_ABI_MAJOR);
  }
  if (plugin->struct_size < sizeof(ackline_plugin) || plugin->name == nullptr ||
      plugin->version == nullptr) {
    fail(ACKLINE_FAILED_PRECONDITION, path, " gave an incomplete description of itself");
  }
  switch (plugin->kind) {
    case ACKLINE_KIND_FEED: check_api<ackline_feed_api>(plugin->api, path); break;
    case ACKLINE_KIND_CHAIN: check_api<ackline_chain_api>(plugin->api, path); break;
    case ACKLINE_KIND_TELEMETRY: check_api<ackline_telemetry_api>(plugin->api, path); break;
    case ACKLINE_KIND_ENTRY: check_api<ackline_entry_api>(plugin->api, path); break;
    case ACKLINE_KIND_POLICY: check_api<ackline_policy_api>(plugin->api, path); break;
    case ACKLINE_KIND_REPLICA: check_api<ackline_replica_api>(plugin->api, path); break;
    default: fail(ACKLINE_FAILED_PRECONDITION, path, " is of unknown kind ", plugin->kind);
  }
  return *plugin;
}

bool is_plain_name(std::string_view name) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  };
  return !name.empty() && name.size() <= ACKLINE_MAX_NAME_SIZE &&
         std::all_of(name.begin(), name.end(), plain);
}

// The names under which a config gives a file to read. A plugin's output must not count.
bool names_a_file(std::string_view key) {
  return key == "file" || key.ends_with("_file") || key.ends_with(".location") ||
         key == "descriptor_set" || key == "mapping";
}

// Keys are taken in sorted order, since a tool that rewrites the file may reorder them.
void append_content(std::string_view key, const boost::json::value& config,
                    const std::filesystem::path& base_dir, std::string& content) {
  content += sdk::cat(key.size(), ':', key, '(');
  if (config.is_array()) {
    for (const auto& item : config.get_array()) append_content("", item, base_dir, content);
  } else if (config.is_object()) {
    std::map<std::string_view, const boost::json::value*> sorted;
    for (const auto& each : config.get_object()) sorted[each.key()] = &each.value();
    for (const auto& [name, value] : sorted) append_content(name, *value, base_dir, content);
  } else {
    content += boost::json::serialize(config);
  }
  content += config.is_array() ? ']' : ')';
  if (!config.is_string() || !names_a_file(key)) return;
  const std::filesystem::path path = base_dir / std::string_view(config.get_string());
  // The plugin says whether it can do without one that cannot be read.
  sdk::guard(nullptr, [&] {
    if (std::filesystem::is_regular_file(path)) content += sha256_hex(sdk::read_file(path));
  });
}

std::string fingerprint_of(std::string_view config, std::string_view base_dir) {
  std::string content;
  append_content("", sdk::parse_object(config, "a plugin's config"), base_dir, content);
  return sha256_hex(content);
}

}  // namespace

std::string_view kind_name(std::int32_t kind) noexcept {
  switch (kind) {
    case ACKLINE_KIND_FEED: return "feed";
    case ACKLINE_KIND_CHAIN: return "chain";
    case ACKLINE_KIND_TELEMETRY: return "telemetry";
    case ACKLINE_KIND_ENTRY: return "entry";
    case ACKLINE_KIND_POLICY: return "policy";
    case ACKLINE_KIND_REPLICA: return "replica";
    default: return "plugin";
  }
}

std::string Loader::path_of(const std::string& stem) const {
  const std::string path = sdk::cat(settings_.directory, '/', stem, ".so");
  // A folder that was filled for 0.1.0 lacks this one, which was then part of the gateway.
  const bool use_shipped = stem == "entry_ep3" && !std::filesystem::exists(path);
  return use_shipped ? settings_.shipped_directory + "/entry_ep3.so" : path;
}

std::string Loader::stem_of(std::int32_t kind, const std::string& name) const {
  if (!is_plain_name(name)) {
    fail(
        ACKLINE_INVALID_ARGUMENT, "\"", name,
        "\" is not a plugin's name: use letters, digits, '_', '-' and '.'. Plugins load only from ",
        settings_.directory);
  }
  const std::string usual = kind == any_kind ? name : sdk::cat(kind_name(kind), '_', name);
  for (const std::string& stem : {usual, name}) {
    if (std::filesystem::exists(path_of(stem))) return stem;
  }
  fail(ACKLINE_INVALID_ARGUMENT, "there is no ", kind_name(kind), " \"", name,
       "\": ", path_of(usual), " does not exist");
}

Module Loader::load(std::int32_t kind, const std::string& name) const {
  const std::string stem = stem_of(kind, name);
  const std::string path = path_of(stem);
  const sdk::Host host(&host_);
  const ackline_plugin& plugin = describe(path, host);
  if (kind != any_kind && plugin.kind != kind) {
    const auto a_plugin = [](std::int32_t of) {
      return sdk::cat(of == ACKLINE_KIND_ENTRY ? "an " : "a ", kind_name(of), " plugin");
    };
    fail(ACKLINE_INVALID_ARGUMENT, path, " is of the wrong kind: ", a_plugin(plugin.kind), ", not ",
         a_plugin(kind));
  }
  return {name, stem, &plugin};
}

// The module's own section wins over the keys that its whole kind gets.
std::string Loader::config_of(std::int32_t kind, const std::string& stem) const {
  boost::json::object config;
  if (const auto own = settings_.by_module.find(stem); own != settings_.by_module.end())
    config = sdk::parse_object(own->second, stem);
  const std::string shared = kind == ACKLINE_KIND_FEED     ? settings_.every_feed
                             : kind == ACKLINE_KIND_CHAIN  ? settings_.every_chain
                             : kind == ACKLINE_KIND_ENTRY  ? settings_.every_entry
                             : kind == ACKLINE_KIND_POLICY ? settings_.every_policy
                                                           : "{}";
  for (const auto& each : sdk::parse_object(shared, stem)) config.insert(each);
  return boost::json::serialize(config);
}

std::string Loader::fingerprint(std::int32_t kind, const std::string& name) const {
  return fingerprint_of(config_of(kind, stem_of(kind, name)), sdk::view(host_.base_dir));
}

template <class Api, class Handle, class... More>
Instance<Api, Handle> Loader::create(std::int32_t kind, const std::string& name,
                                     More... more) const {
  Module module = load(kind, name);
  const std::string config = config_of(kind, module.stem);
  // Taken first, so that a file that changes meanwhile is read again by the next reload.
  module.fingerprint = fingerprint_of(config, sdk::view(host_.base_dir));
  const auto* const api = static_cast<const Api*>(module.plugin->api);
  const SignalsBlocked blocked;
  Handle* handle = nullptr;
  sdk::ErrorSlot error;
  const ackline_status status = api->create(sdk::str(config), &host_, more..., &handle, &error);
  if (status != ACKLINE_OK)
    fail(status, module.stem, ": ",
         error.message[0] != '\0' ? error.message : sdk::status_name(status));
  return {std::move(module), api, {handle, api->destroy}};
}

FeedInstance Loader::feed(const std::string& name) const {
  return create<ackline_feed_api, ackline_feed>(ACKLINE_KIND_FEED, name);
}

ChainInstance Loader::chain(const std::string& name, const ackline_chain_sink& sink) const {
  return create<ackline_chain_api, ackline_chain>(ACKLINE_KIND_CHAIN, name, &sink);
}

EntryInstance Loader::entry(const std::string& name) const {
  return create<ackline_entry_api, ackline_entry>(ACKLINE_KIND_ENTRY, name);
}

PolicyInstance Loader::policy(const std::string& name) const {
  return create<ackline_policy_api, ackline_policy>(ACKLINE_KIND_POLICY, name);
}

ReplicaInstance Loader::replica(const std::string& name) const {
  return create<ackline_replica_api, ackline_replica>(ACKLINE_KIND_REPLICA, name);
}

ExporterInstance Loader::exporter(const std::string& name) const {
  return create<ackline_telemetry_api, ackline_telemetry>(ACKLINE_KIND_TELEMETRY, name);
}

}  // namespace ackline::runtime
