// Reads the mapping file, and looks names up through it.
#include "ep3/schema.hpp"

#include "ep3/number.hpp"

namespace ackline::ep3 {
namespace {

using sdk::FieldType;

struct Default {
  std::string_view name, full_name;
};
constexpr std::array default_messages{
    Default{"TransactionEvent", "connamara.ep3.wire.v1beta1.TransactionEvent"},
    Default{"BookEvent", "connamara.ep3.books.v1beta1.BookEvent"},
    Default{"OrderEvent", "connamara.ep3.orders.v1beta1.OrderEvent"},
    Default{"Execution", "connamara.ep3.v1beta1.Execution"},
    Default{"CancelReject", "connamara.ep3.v1beta1.CancelReject"}};
constexpr std::array default_services{
    Default{"InsertOrder", "connamara.ep3.v1beta1.OrderEntryAPI"},
    Default{"CancelOrder", "connamara.ep3.v1beta1.OrderEntryAPI"},
    Default{"CancelReplaceOrder", "connamara.ep3.v1beta1.OrderEntryAPI"},
    Default{"SearchOrders", "connamara.ep3.v1beta1.ReportAPI"},
    Default{"SearchExecutions", "connamara.ep3.v1beta1.ReportAPI"},
    Default{"CreateDropCopySubscription", "connamara.ep3.v1beta1.DropCopyAPI"}};

constexpr std::size_t max_path_depth = 16;

const sdk::MessageDescriptor& no_message() {
  static const sdk::MessageDescriptor none;
  return none;
}

Path resolve(const sdk::DescriptorSet& types, const sdk::MessageDescriptor* message,
             std::string_view dotted) {
  Path path;
  while (message != nullptr && path.size() < max_path_depth) {
    const std::size_t dot = dotted.find('.');
    const sdk::FieldDescriptor* field = message->field(dotted.substr(0, dot));
    if (field == nullptr) break;
    path.push_back(field);
    if (dot == std::string_view::npos) return path;
    if (field->repeated || field->type != FieldType::message) break;
    dotted.remove_prefix(dot + 1);
    message = types.message(field->type_name);
  }
  return {};
}

const sdk::FieldDescriptor* field_named(const sdk::DescriptorSet& types,
                                        std::string_view full_name) {
  const std::size_t dot = full_name.rfind('.');
  const Path path =
      resolve(types, types.message(full_name.substr(0, dot)), full_name.substr(dot + 1));
  return path.empty() ? nullptr : path.back();
}

std::string dotted(const Path& path) {
  std::string text;
  for (const sdk::FieldDescriptor* field : path)
    text += sdk::cat(text.empty() ? "" : ".", field->name);
  return text;
}

std::int64_t read_unit_ns(sdk::Config& times, const std::string& field) {
  if (!times.has(field)) times.refuse(field, "must be one of: ns, us, ms, s");
  const std::string unit = times.choice(field, {"ns", "us", "ms", "s"});
  return unit == "ns" ? 1 : unit == "us" ? 1'000 : unit == "ms" ? 1'000'000 : sdk::second_ns;
}

std::optional<std::int32_t> number_of(const sdk::EnumDescriptor* type, std::string_view name) {
  if (type == nullptr) return std::nullopt;
  const auto found = std::ranges::find(type->values, name, &sdk::EnumDescriptor::Value::name);
  return found == type->values.end() ? std::nullopt : std::optional(found->number);
}

template <class NamesByType>
const std::string* mapped(const NamesByType& all, std::string_view type, std::string_view name) {
  const auto names = all.find(type);
  if (names == all.end()) return nullptr;
  const auto found = names->second.find(name);
  return found == names->second.end() ? nullptr : &found->second;
}

template <class NamesByType>
std::string_view unmapped(const NamesByType& all, std::string_view type, std::string_view theirs) {
  if (const auto names = all.find(type); names != all.end()) {
    for (const auto& [ours, target] : names->second) {
      if (target == theirs) return ours;
    }
  }
  return theirs;
}

[[noreturn]] void refuse(std::string_view subject, const std::vector<std::string>& problems) {
  std::string text =
      sdk::cat(subject, " (", problems.size(), problems.size() == 1 ? " problem):" : " problems):");
  for (const std::string& problem : problems) text += sdk::cat("\n  ", problem);
  throw sdk::Error(ACKLINE_INVALID_ARGUMENT, text);
}

}  // namespace

std::string type_of(const sdk::FieldDescriptor& field) {
  return sdk::cat(field.repeated ? "repeated " : "",
                  field.type_name.empty() ? sdk::type_keyword(field.type) : field.type_name);
}

Schema Schema::load(sdk::Config& config) {
  if (!config.has("schema")) {
    config.refuse("schema", R"(is missing; name your EP3 protos with {"descriptor_set": FILE})");
  }
  sdk::Config keys = config.section("schema");
  const std::string set = keys.path("descriptor_set");
  const std::string mapping = keys.path("mapping");
  const bool stand_in = keys.flag("stand_in", false);
  keys.finish();
  if (set.empty() != stand_in) {
    config.refuse("schema", R"(needs one of "descriptor_set" and "stand_in")");
  }
  return Schema(stand_in ? std::string(stand_in_descriptor_set()) : sdk::read_file(set),
                mapping.empty() ? "{}" : sdk::read_file(mapping));
}

Schema::Schema(std::string descriptor_set, std::string_view mapping)
    : descriptor_set_(std::move(descriptor_set)), types_(descriptor_set_) {
  read_mapping(mapping);
  check_mapping();
  find_other_terms();
}

void Schema::read_mapping(std::string_view text) {
  sdk::Config file(sdk::parse_object(text, "the mapping file"), "mapping.", "");
  sdk::Config messages = file.section("messages");
  for (const auto& [name, full_name] : default_messages) {
    messages_.emplace(name, messages.text(name, full_name));
  }
  messages.finish();
  sdk::Config methods = file.section("methods");
  for (const auto& [name, service] : default_services) {
    methods_.emplace(name, methods.text(name, sdk::cat(service, '/', name)));
  }
  methods.finish();

  const auto read_names = [&file](std::string_view key, NamesByType& all) {
    sdk::Config by_type = file.section(key);
    for (const std::string& type : by_type.keys()) {
      sdk::Config names = by_type.section(type);
      for (const std::string& name : names.keys()) {
        const bool is_null = !names.has(name);
        const std::string& theirs = all[type][name] = names.text(name, "");
        if (theirs.empty() && !is_null)
          names.refuse(name, "is empty; if there is none, write null");
      }
    }
  };
  read_names("fields", fields_);
  read_names("values", values_);
  for (std::string& field : file.texts("never_set")) never_set_.insert(std::move(field));
  sdk::Config times = file.section("times");
  for (const std::string& field : times.keys()) units_ns_[field] = read_unit_ns(times, field);
  sdk::Config flags = file.section("flags");
  for (const std::string& type : flags.keys()) {
    sdk::Config meanings = flags.section(type);
    for (const bool truth : {true, false}) {
      const std::string_view key = truth ? "true" : "false";
      const std::vector<std::string> names = meanings.texts(key);
      if (names.empty()) meanings.refuse(key, "must list at least one of the enum's values");
      for (const std::string& name : names) flags_[type].emplace_back(name, truth);
    }
    meanings.finish();
  }
  file.finish();
}

// EP3's replace restates these too. Not every release of EP3 has each, so none is missed.
void Schema::find_other_terms() {
  Binder binder(*this);
  const auto add = [this](const Path& path) {
    if (path.empty()) return;
    for (const sdk::FieldDescriptor* field : path) other_terms_.push_back(field->number);
    other_terms_.push_back(0);
  };
  const Path order = binder.find_field(binder.message("Execution"), "order");
  add(order);
  for (const char* name :
       {"stop_price", "min_qty", "good_till_time", "cash_order_qty", "all_or_none", "strict_limit",
        "best_limit", "immediately_executable_limit"}) {
    add(binder.find_field(binder.message_at(order), name));
  }
}

ackline_feed_schema Schema::describe(std::string_view execution_type,
                                     std::string_view cancel_reject_type) const noexcept {
  return {sizeof(ackline_feed_schema),  sdk::str(descriptor_set_), sdk::str(execution_type),
          sdk::str(cancel_reject_type), other_terms_.data(),       other_terms_.size()};
}

void Schema::check_mapping() const {
  std::vector<std::string> problems;
  for (const auto& [type, names] : fields_) {
    const sdk::MessageDescriptor* message = types_.message(type);
    if (message == nullptr) problems.push_back(sdk::cat("fields: there is no message ", type));
    for (const auto& [ours, theirs] : names) {
      if (message == nullptr || theirs.empty() || !resolve(types_, message, theirs).empty())
        continue;
      problems.push_back(sdk::cat("fields: ", type, " has no field ", theirs));
    }
  }
  for (const auto& [type, names] : values_) {
    const sdk::EnumDescriptor* values = types_.enumeration(type);
    if (values == nullptr) problems.push_back(sdk::cat("values: there is no enum ", type));
    for (const auto& [ours, theirs] : names) {
      if (values == nullptr || theirs.empty() || number_of(values, theirs)) continue;
      problems.push_back(sdk::cat("values: ", type, " has no value ", theirs));
    }
  }
  for (const std::string_view field : never_set_) {
    if (field_named(types_, field) == nullptr) {
      problems.push_back(sdk::cat("never_set: there is no field ", field));
    }
  }
  check_types(problems);
  if (!problems.empty()) refuse("the mapping file names what the descriptor set lacks", problems);
}

void Schema::check_types(std::vector<std::string>& problems) const {
  for (const auto& [name, unit_ns] : units_ns_) {
    const sdk::FieldDescriptor* field = field_named(types_, name);
    if (field == nullptr || !is_integer(field->type)) {
      problems.push_back(sdk::cat("times: there is no integer field ", name));
    }
  }
  for (const auto& [type, meanings] : flags_) {
    const sdk::EnumDescriptor* values = types_.enumeration(type);
    if (values == nullptr) {
      problems.push_back(sdk::cat("flags: there is no enum ", type));
      continue;
    }
    std::map<std::int32_t, bool> seen;
    for (const auto& [name, truth] : meanings) {
      const std::optional<std::int32_t> number = number_of(values, name);
      if (!number) {
        problems.push_back(sdk::cat("flags: ", type, " has no value ", name));
      } else if (seen.emplace(*number, truth).first->second != truth) {
        problems.push_back(sdk::cat("flags: ", name, " of ", type, " is both true and false"));
      }
    }
  }
}

const sdk::MessageDescriptor& Binder::message_named(std::string_view full_name) {
  if (const sdk::MessageDescriptor* found = types().message(full_name)) return *found;
  problem("there is no message ", full_name, "; was the set made with --include_imports?");
  return no_message();
}

const sdk::MessageDescriptor& Binder::message(std::string_view name) {
  const std::string& full_name = schema_.messages_.at(std::string(name));
  if (const sdk::MessageDescriptor* found = types().message(full_name)) return *found;
  problem("there is no message ", full_name, "; name yours under messages.", name);
  return no_message();
}

const sdk::MessageDescriptor& Binder::message_at(const Path& path) {
  return path.empty() ? no_message() : message_named(path.back()->type_name);
}

Binder::Method Binder::method(std::string_view name) {
  std::string_view path = schema_.methods_.at(std::string(name));
  if (path.starts_with('/')) path.remove_prefix(1);
  const std::size_t slash = path.rfind('/');
  if (const sdk::ServiceDescriptor* service = types().service(path.substr(0, slash))) {
    for (const sdk::MethodDescriptor& method : service->methods) {
      if (method.name != path.substr(slash + 1)) continue;
      return {sdk::cat('/', path), &message_named(method.input_type),
              &message_named(method.output_type), method.server_streaming};
    }
  }
  problem("there is no method ", path, "; name yours under methods.", name);
  return {"", &no_message(), &no_message()};
}

Path Binder::find_field(const sdk::MessageDescriptor& message, std::string_view name) const {
  const std::string* theirs = mapped(schema_.fields_, message.name, name);
  return resolve(types(), &message, theirs != nullptr ? *theirs : name);
}

bool Binder::is_mapped(const sdk::MessageDescriptor& message, std::string_view name) const {
  return mapped(schema_.fields_, message.name, name) != nullptr;
}

Path Binder::field(const sdk::MessageDescriptor& message, std::string_view name, Holds holds,
                   Count count) {
  if (is_mapped(message, name) && find_field(message, name).empty()) return {};
  return essential_field(message, name, holds, count);
}

Path Binder::essential_field(const sdk::MessageDescriptor& message, std::string_view name,
                             Holds holds, Count count) {
  if (&message == &no_message()) return {};
  Path path = find_field(message, name);
  if (path.empty()) problem(message.name, " has no field ", name);
  return !path.empty() && expect(message, path, holds, count) ? path : Path{};
}

bool Binder::expect(const sdk::MessageDescriptor& owner, const Path& path, Holds holds,
                    Count count) {
  using enum FieldType;
  const sdk::FieldDescriptor& field = *path.back();
  const FieldType type = field.type;
  const auto need = [&](bool fits, std::string_view what) {
    if (fits && (count == Count::any || field.repeated == (count == Count::many))) return true;
    problem(owner.name, '.', field.name, " is ", type_of(field), ", but must be ",
            count == Count::many ? "repeated, each " : "", what);
    return false;
  };
  switch (holds) {
    case Holds::text: return need(type == string || type == bytes, "a string");
    case Holds::integer:
      return need(is_integer(type) && !unit_ns(field),
                  is_integer(type) ? "an integer that is not under times" : "an integer");
    case Holds::flag: return need(is_flag(field), "a bool, or an enum that is under flags");
    case Holds::enumeration: return need(type == enumeration, "an enum");
    case Holds::time:
      if (type == FieldType::message && &message_at(path) == &no_message()) return false;
      return need(time_parts(field) || unit_ns(field),
                  "a Timestamp, or an integer whose unit is under times");
    case Holds::message: return need(type == FieldType::message, "a message");
    case Holds::anything: break;
  }
  return need(type != group, "a plain field");
}

std::optional<std::int32_t> Binder::find_value(const sdk::FieldDescriptor& field,
                                               std::string_view name) const {
  const std::string* theirs = mapped(schema_.values_, field.type_name, name);
  return number_of(types().enumeration(field.type_name), theirs != nullptr ? *theirs : name);
}

std::optional<std::int32_t> Binder::value(const sdk::FieldDescriptor& field,
                                          std::string_view name) {
  const std::optional<std::int32_t> number = find_value(field, name);
  if (!number && mapped(schema_.values_, field.type_name, name) == nullptr) {
    problem(field.type_name, " has no value ", name);
  }
  return number;
}

std::string_view Binder::our_name(const sdk::MessageDescriptor& message, const Path& path) const {
  const std::string theirs = dotted(path);
  const std::string_view ours = unmapped(schema_.fields_, message.name, theirs);
  return ours == theirs ? path.back()->name : ours;
}

std::string_view Binder::our_name(const sdk::EnumDescriptor& type,
                                  const sdk::EnumDescriptor::Value& value) const {
  return unmapped(schema_.values_, type.name, value.name);
}

bool Binder::never_set(const sdk::MessageDescriptor& message,
                       const sdk::FieldDescriptor& field) const {
  return schema_.never_set_.contains(sdk::cat(message.name, '.', field.name));
}

bool Binder::maps_into(const sdk::MessageDescriptor& message, const Path& path) const {
  const auto names = schema_.fields_.find(message.name);
  const std::string prefix = dotted(path) + '.';
  return names != schema_.fields_.end() &&
         std::ranges::any_of(names->second,
                             [&](const auto& name) { return name.second.starts_with(prefix); });
}

std::string Binder::name_of(const sdk::FieldDescriptor& field) const {
  const std::less<> before;
  for (const auto& [name, message] : types().messages()) {
    const sdk::FieldDescriptor* first = message.fields.data();
    if (!before(&field, first) && before(&field, first + message.fields.size())) {
      return sdk::cat(name, '.', field.name);
    }
  }
  return field.name;
}

const sdk::MessageDescriptor* Binder::map_entry(const sdk::FieldDescriptor& field) const {
  const sdk::MessageDescriptor* entry = types().message(field.type_name);
  const bool is_map = field.repeated && field.type == FieldType::message && entry != nullptr &&
                      entry->map_entry && entry->field(1U) != nullptr &&
                      entry->field(2U) != nullptr;
  return is_map ? entry : nullptr;
}

std::optional<std::int64_t> Binder::unit_ns(const sdk::FieldDescriptor& field) const {
  if (schema_.units_ns_.empty() || !is_integer(field.type)) return std::nullopt;
  const auto found = schema_.units_ns_.find(name_of(field));
  return found == schema_.units_ns_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Binder::TimeParts> Binder::time_parts(const sdk::FieldDescriptor& field) const {
  const sdk::MessageDescriptor* type = types().message(field.type_name);
  // A Duration has the same two fields.
  if (field.type != FieldType::message || type == nullptr || type->fields.size() != 2 ||
      type->name == "google.protobuf.Duration") {
    return std::nullopt;
  }
  const auto part = [&](std::string_view name) {
    const Path path = find_field(*type, name);
    const bool fits =
        path.size() == 1 && is_integer(path[0]->type) && !path[0]->repeated && !unit_ns(*path[0]);
    return fits ? path[0] : nullptr;
  };
  const TimeParts parts{part("seconds"), part("nanos")};
  return parts.seconds != nullptr && parts.nanos != nullptr ? std::optional(parts) : std::nullopt;
}

Binder::Flags Binder::flags(const sdk::FieldDescriptor& field) const {
  const auto meanings = schema_.flags_.find(field.type_name);
  if (field.type != FieldType::enumeration || meanings == schema_.flags_.end()) return {};
  Flags flags;
  for (const auto& [name, truth] : meanings->second) {
    flags.emplace_back(*number_of(types().enumeration(field.type_name), name), truth);
  }
  return flags;
}

bool Binder::is_flag(const sdk::FieldDescriptor& field) const {
  return field.type == FieldType::boolean || !flags(field).empty();
}

Path Binder::items_of(Path path) const {
  const sdk::MessageDescriptor* entry = path.empty() ? nullptr : map_entry(*path.back());
  if (entry != nullptr && entry->field(2U)->type == FieldType::message) {
    path.push_back(entry->field(2U));
  }
  return path;
}

void Binder::finish() const {
  if (problems_.empty()) return;
  refuse("the schema does not bind; see docs/schema.md for the mapping file", problems_);
}

}  // namespace ackline::ep3
