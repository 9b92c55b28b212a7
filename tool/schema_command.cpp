#include <millrace/bus.hpp>

#include "command.hpp"
#include "console.hpp"

namespace millrace::tool {
namespace {

class Schema final : public Command {
public:
    void declare(Arguments& arguments) override { arguments.example("millrace schema --url postgres:// | psql shop"); }

    void run(const std::string& url) override { print(Bus::schema(url)); }
};

const Registration<Schema> registration{"schema", "Print the SQL that installs the schema, without connecting"};

}  // namespace
}  // namespace millrace::tool
