#include <pmcapi.hpp>

int main()
{
    const pmc::counter bytes("halo", "bytes", "Halo bytes");
    pmc::set set("app::halo");

    set.start();
    bytes.add(41);
    pmc::counter("halo").add();
    try {
        pmc::counter invalid("a b");
    } catch (const pmc::error &error) {
        return error.code() != PMC_EINVAL || set.stop()[0] != 42 ||
               std::string(set.event(0).unit) != "bytes";
    }
    return 1;
}
