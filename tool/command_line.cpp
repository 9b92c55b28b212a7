#include "command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <millrace/errors.hpp>
#include <sstream>

#include "command.hpp"
#include "console.hpp"

namespace millrace::tool {
namespace {

constexpr auto default_url = "sqlite:millrace.db";

/// A command's place in the parser.
class Subcommand final : public Arguments {
public:
    Subcommand(CLI::App& parser, Command& command) : parser_{&parser}, command_{&command} {}

    void value(const std::string& name, const std::string& placeholder, Reader read, const std::string& help) override {
        const auto read_or_refuse = [name, read = std::move(read)](const std::string& text) {
            try {
                read(text);
            } catch (const UsageError& error) {
                throw CLI::ValidationError{name, error.what()};
            }
        };
        parser_->add_option_function<std::string>(name, read_or_refuse, help)->type_name(placeholder);
    }

    void required(const std::string& name, std::string& target, const std::string& help) override {
        parser_->add_option(name, target, help)->required()->type_name("");
    }

    void flag(const std::string& name, bool& target, const std::string& help) override {
        parser_->add_flag(name, target, help);
    }

    void program(std::vector<std::string>& target) override {
        program_ = &target;
        const auto misplaced = [](const std::vector<std::string>&) {
            throw CLI::ValidationError{"put -- before the program to run"};
        };
        parser_
            ->add_option_function<std::vector<std::string>>("COMMAND", misplaced,
                                                            "After --, a program and its arguments")
            ->type_name("");
    }

    void example(const std::string& text) override { parser_->footer("Example:\n  " + text); }

    [[nodiscard]] bool chosen() const { return parser_->parsed(); }

    void run(const std::string& url, const std::vector<std::string>& program) const {
        if (program_ != nullptr) {
            if (program.empty()) {
                throw UsageError{"name the program to run after --"};
            }
            *program_ = program;
        } else if (!program.empty()) {
            throw UsageError{parser_->get_name() + " takes nothing after --"};
        }
        command_->run(url);
    }

private:
    CLI::App* parser_;
    Command* command_;
    std::vector<std::string>* program_ = nullptr;
};

void add_url_option(CLI::App& parser, std::string& url) {
    parser
        .add_option("--url", url,
                    std::string{"sqlite:PATH or postgres://...; default: $MILLRACE_URL, else "} + default_url)
        ->type_name("URL");
}

/// The parser for a command's name, within that of its group if it has one.
CLI::App& parser_for(CLI::App& root, std::string_view name, std::string& url) {
    const auto space = name.find(' ');
    if (space == std::string_view::npos) {
        return *root.add_subcommand(std::string{name});
    }
    const std::string group{name.substr(0, space)};
    const auto known = root.get_subcommands([&group](const CLI::App* parser) { return parser->get_name() == group; });
    CLI::App* parent = known.empty() ? root.add_subcommand(group)->require_subcommand(0, 1) : known.front();
    const std::string member{name.substr(space + 1)};
    parent->description(known.empty() ? "Commands: " + member : parent->get_description() + ", " + member);
    if (known.empty()) {
        add_url_option(*parent, url);
    }
    return *parent->add_subcommand(member);
}

/// Removes `--` and returns what followed it, which CLI11 would not leave alone: it splits `[a,b]`, for one.
std::vector<std::string> cut_program(std::vector<std::string>& words) {
    const auto mark = std::ranges::find(words, "--");
    std::vector<std::string> program(mark == words.end() ? mark : std::next(mark), words.end());
    words.erase(mark, words.end());
    return program;
}

std::string url_from_environment() {
    const char* url = std::getenv("MILLRACE_URL");
    return url != nullptr && *url != '\0' ? url : default_url;
}

}  // namespace

void run_command_line(std::vector<std::string> words) {
    std::string url = url_from_environment();
    CLI::App root{"Durable queues and streams on SQLite and PostgreSQL.", "millrace"};
    root.set_version_flag("--version", "millrace " MILLRACE_VERSION);
    root.require_subcommand(0, 1);
    root.footer(
        "Durations are written like 250ms, 2s or 1.5h. The exit status is 0 for success, 1 for a failure\n"
        "and 2 for bad usage. For a command's options, run: millrace COMMAND --help");
    add_url_option(root, url);

    std::vector<Subcommand> subcommands;
    std::ranges::sort(registered_commands(), {}, &CommandEntry::name);
    for (const CommandEntry& entry : registered_commands()) {
        CLI::App& parser = *parser_for(root, entry.name, url).description(std::string{entry.summary})->footer("");
        add_url_option(parser, url);
        entry.command->declare(subcommands.emplace_back(parser, *entry.command));
    }

    const std::vector<std::string> program = cut_program(words);
    try {
        std::ranges::reverse(words);  // CLI11 takes them from the back.
        root.parse(words);
    } catch (const CLI::Success& request) {
        std::ostringstream answer;
        root.exit(request, answer);
        print(answer.str());
        return;
    } catch (const CLI::ParseError& error) {
        throw UsageError{std::string{error.what()} + " (see --help)"};
    }

    const auto chosen = std::ranges::find_if(subcommands, &Subcommand::chosen);
    if (chosen == subcommands.end()) {
        throw UsageError{"name a command, such as send, receive, work, stream read or stats (see --help)"};
    }
    chosen->run(url, program);
}

}  // namespace millrace::tool
