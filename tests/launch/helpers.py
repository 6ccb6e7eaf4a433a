from tests.support import sent


def tried(result):
    return [(each["zone"], each["outcome"]) for each in result.json["attempts"]]


def creates(cloud):
    return sent(cloud, "instances.insert") + sent(cloud, "instances.bulkInsert")


def places(project):
    return [(vm.name, vm.zone) for vm in project.vms]


def at_first(cloud, name, act):
    """Runs `act` once, just before the first request whose method ends in `name`."""
    waiting = [act]

    def hook(request):
        if request.name.endswith(name) and waiting:
            waiting.pop()()

    cloud.on_request = hook
