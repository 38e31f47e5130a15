package peer;

import java.util.Map;
import org.flowable.engine.RuntimeService;
import org.flowable.engine.TaskService;
import org.flowable.task.api.Task;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.http.HttpStatus;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/**
 * Flowable embedded in Spring Boot, with the defaults of both.
 *
 * <p>It keeps a table of tasks that serves as an inbox, and a history of activities, tasks and variables in plain rows.
 * It leaves out all that the docstring of benchmarks/peers lists, and cannot tell a retry from a new request.
 */
@SpringBootApplication(proxyBeanMethods = false)
@RestController
public class Invoices {
    private final RuntimeService runtime;
    private final TaskService tasks;
    private final Tokens tokens = new Tokens();

    public Invoices(RuntimeService runtime, TaskService tasks) {
        this.runtime = runtime;
        this.tasks = tasks;
    }

    public static void main(String[] arguments) {
        SpringApplication.run(Invoices.class, arguments);
    }

    @PostMapping("/documents")
    public Map<String, String> submit(@RequestHeader String authorization, @RequestBody Map<String, Object> invoice) {
        invoice.put("submitter", tokens.subjectOf(authorization));
        return next(runtime.startProcessInstanceByKey("invoice", invoice).getId());
    }

    @PostMapping("/documents/{document}/approve")
    @Transactional
    public Map<String, String> approve(@RequestHeader String authorization, @PathVariable String document) {
        String caller = tokens.subjectOf(authorization);
        Task task = tasks.createTaskQuery().processInstanceId(document).singleResult();
        if (task == null || !caller.equals(task.getAssignee())) {
            throw new ResponseStatusException(HttpStatus.FORBIDDEN);
        }
        tasks.complete(task.getId(), caller);
        return next(document);
    }

    private static Map<String, String> next(String document) {
        return Map.of("next", "/documents/" + document + "/approve");
    }
}
