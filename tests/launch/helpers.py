from tests.support import sent


def tried(result):
    return [(each["zone"], each["outcome"]) for each in result.json["attempts"]]


def creates(cloud):
    return sent(cloud, "instances.insert") + sent(cloud, "instances.bulkInsert")


def places(project):
    return [(vm.name, vm.zone) for vm in project.vms]
